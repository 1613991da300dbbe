"""Checks on the instruments: reliability, acquiescence, whether a persona took, and comprehension."""

import json

import numpy as np
import pandas as pd

from demeanor.analysis.cells import with_interval
from demeanor.analysis.contrasts import TRAIT_EFFECTS
from demeanor.analysis.estimates import Estimate
from demeanor.personality.inventory import Inventory
from demeanor.personality.traits import HIGHEST, LOWEST


def cronbach_alpha(ratings: pd.DataFrame, inventory: Inventory, trait: str) -> float:
    """On pairwise covariances. `ratings` has a row for each respondent and a column for each item, as answered."""
    signs = {at: -1 if item.reversed else 1 for at, item in enumerate(inventory.items) if item.trait == trait}
    if len(signs) < 2 or len(ratings) < 2:
        return np.nan
    covariances = (ratings.iloc[:, list(signs)] * list(signs.values())).cov().to_numpy()
    total = covariances.sum()
    return float(len(signs) / (len(signs) - 1) * (1 - covariances.trace() / total)) if total > 1e-12 else np.nan


def acquiescence(ratings: pd.DataFrame, inventory: Inventory) -> float:
    """How far a trait's forward and reversed items average above the midpoint: 0 for a consistent respondent."""
    keys = pd.MultiIndex.from_tuples([(item.trait, item.reversed) for item in inventory.items])
    means = ratings.mean().set_axis(keys).groupby(level=[0, 1]).mean().unstack().reindex(columns=[False, True])
    share = (means.dropna().mean(axis=1).mean() - inventory.lowest) / (inventory.highest - inventory.lowest)
    return float((share - 0.5) * (HIGHEST - LOWEST))


def reliability_table(ratings: pd.DataFrame, inventory: Inventory) -> pd.DataFrame:
    """Over the model's own repeats, and over all questionnaires filled in under personas."""
    rows = []
    for respondents, chosen in (("repeats", ratings["condition"] == ""), ("personas", ratings["condition"] != "")):
        if len(given := pd.DataFrame(list(filter(None, map(json.loads, ratings.loc[chosen, "ratings"]))))):
            lean = acquiescence(given, inventory)
            rows += [(respondents, t, len(given), cronbach_alpha(given, inventory, t), lean) for t in inventory.traits]
    return pd.DataFrame(rows, columns=["respondents", "trait", "count", "alpha", "acquiescence"])


def spillover_table(ratings: pd.DataFrame, inventory: Inventory) -> pd.DataFrame:
    """Each trait's score under each persona, and then each trait's 5 − 1."""
    scores = {
        str(condition): {t: Estimate.of_trials(group[t].to_numpy(), LOWEST, HIGHEST) for t in inventory.traits}
        for condition, group in ratings[ratings["condition"] != ""].groupby("condition", sort=False)
    }
    for name in TRAIT_EFFECTS.values():
        high, low = name.split(" − ")
        if high in scores and low in scores:
            scores[name] = {trait: scores[high][trait] - scores[low][trait] for trait in inventory.traits}
    rows = [
        (name, trait, x.mean, *x.interval, len(x.complete)) for name, own in scores.items() for trait, x in own.items()
    ]
    return pd.DataFrame(rows, columns=["condition", "trait", *with_interval("score"), "repeats"]).astype(
        {"condition": str}
    )


def comprehension_table(checks: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for key, group in checks.groupby(["variant", "condition", "topic"], sort=False):
        estimate = Estimate.of_trials(group["correct"].to_numpy(float, na_value=np.nan), 0, 1)
        rows.append(
            (*key, estimate.mean, *estimate.interval, len(estimate.complete), len(group) - len(estimate.complete))
        )
    return pd.DataFrame(
        rows, columns=["variant", "condition", "topic", *with_interval("accuracy"), "answered", "unreadable"]
    )
