"""Trait scores over repeats of the questionnaire, and how they differ from people's."""

from io import StringIO

import numpy as np
import pandas as pd

from demeanor.analysis.estimates import Estimate
from demeanor.analysis.intervals import ALPHA
from demeanor.analysis.significance import holm, sign_flip_p, trials_to_detect
from demeanor.personality.inventory import Inventory, bfi44
from demeanor.personality.persona import near_band_edge
from demeanor.personality.traits import HIGHEST, LOWEST
from demeanor.text import bundled

HUMAN = "Human"


def traits_table(ratings: pd.DataFrame, inventory: Inventory) -> pd.DataFrame:
    """`ratings` has a row for each repeat, and a column for each trait. People's norms hold for the BFI alone."""
    paper = paper_traits()
    people = paper[paper["model"] == HUMAN].set_index("trait")["mean"]
    people = people if inventory == bfi44() else people * np.nan
    gaps = {trait: (ratings[trait] - people[trait]).dropna().to_numpy() for trait in inventory.traits}
    rows = []
    for (trait, gap), p in zip(gaps.items(), holm([sign_flip_p(gap) for gap in gaps.values()]), strict=True):
        scores = ratings[trait]
        low, high = Estimate.of_trials(scores.to_numpy(), LOWEST, HIGHEST).interval
        rows.append(
            {
                "trait": trait,
                "mean": scores.mean(),
                "sd": scores.std(),
                "mean_low": low,
                "mean_high": high,
                "repeats": scores.count(),
                "incomplete": scores.isna().sum(),
                "near_band_edge": near_band_edge(scores.mean(), scores.std() / np.sqrt(max(1, scores.count()))),
                "people": people[trait],
                "versus_people": "unclear" if p > ALPHA else "higher" if gap.mean() > 0 else "lower",
                "repeats_needed": np.nan if p <= ALPHA else np.ceil(trials_to_detect(gap, len(gaps))),
            }
        )
    return pd.DataFrame(rows).replace(np.inf, np.nan).head(len(rows) if len(ratings) else 0)


def paper_traits() -> pd.DataFrame:
    """Table 1 of Sakai et al.: three models' means and SDs, and people's."""
    return pd.read_csv(StringIO(bundled("personality/data/table1.csv").text))
