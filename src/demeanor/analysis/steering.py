"""Steering vectors beside personas and random vectors: what each did to play, and whether it broke the model."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from demeanor.analysis.cells import with_interval
from demeanor.analysis.contrasts import Comparisons, Play, judge
from demeanor.analysis.estimates import Estimate
from demeanor.analysis.intervals import ALPHA
from demeanor.analysis.significance import fisher_p
from demeanor.personality.conditions import is_random
from demeanor.personality.traits import HIGHEST, LOWEST, TRAITS

COLUMNS = [
    *("variant", "condition", "vector", "strength", *with_interval("cooperation"), "trait", *with_interval("score")),
    *("readable_moves", "readable_questionnaires", "comprehension", "broken"),
]
INTACT_ABOVE = {"readable_moves": 0.8, "readable_questionnaires": 0.5, "comprehension": 0.5}
"""As shares of what `baseline` reaches."""


def steering_table(
    play: Play, personas: pd.DataFrame, cells: pd.DataFrame, ratings: pd.DataFrame, checks: pd.DataFrame, finished: bool
) -> pd.DataFrame:
    """A row for each condition of a variant with vectors. Controls are scored on the first trait that is steered."""
    usual = next((name for name in personas["vector"] if name in TRAITS), "A")
    if personas["vector"].isna().all() or not play.cells:
        return pd.DataFrame(columns=COLUMNS).astype({"broken": bool})
    agent, first = ["variant", "condition"], personas["variant"].iloc[0]
    unreadable = cells.groupby(agent)["unreadable_share"].mean()
    right = checks.assign(correct=checks["correct"].astype(float).fillna(0)).groupby(agent)["correct"].mean()
    by_condition = dict(list(ratings.groupby("condition")))
    grids, rows = {variant: Comparisons(play, variant) for variant in personas["variant"].unique()}, []
    steered = personas[personas["variant"].isin(personas.loc[personas["vector"].notna(), "variant"])]
    for variant, condition, vector, strength in steered[[*agent, "vector", "strength"]].itertuples(index=False):
        cooperation = grids[variant].mean(condition, grids[variant].opponents) * 0.01
        rated, trait = (
            by_condition.get(condition, ratings[:0]) if variant == first else ratings[:0],
            vector if vector in TRAITS else usual,
        )
        score = Estimate.of_trials(rated[trait].to_numpy(float), LOWEST, HIGHEST)
        health = (
            1 - unreadable[variant, condition],
            (rated["ratings"] != "[]").mean(),
            right.get((variant, condition), np.nan),
        )
        outcomes = cooperation.mean, *cooperation.interval, trait, score.mean, *score.interval
        rows.append((variant, condition, vector, strength, *outcomes, *health, False))
    table = pd.DataFrame(rows, columns=COLUMNS)
    if not finished:  # what was never asked is not unreadable
        table[["readable_questionnaires", "comprehension"]] = np.nan
    baseline = (
        table[table["condition"] == "baseline"]
        .set_index("variant")
        .reindex(table["variant"])
        .fillna({"readable_moves": 1})
    )
    low = {
        name: table[name].to_numpy(float) < share * baseline[name].to_numpy(float)
        for name, share in INTACT_ABOVE.items()
    }
    # A few questions can halve a score by luck.
    asked = checks.groupby(agent).size().reindex(pd.MultiIndex.from_frame(table[agent])).fillna(0)
    pairs = zip(table["comprehension"].fillna(0), baseline["comprehension"].fillna(0), asked, strict=True)
    low["comprehension"] &= [fisher_p(round(own * n), round(base * n), int(n)) <= ALPHA for own, base, n in pairs]
    return table.assign(broken=np.any(list(low.values()), axis=0))


class Push(NamedTuple):
    """A vector's strongest intact strengths, as a pair of conditions, and the random vectors' pairs at the same."""

    vector: str
    pair: tuple[str, str]
    controls: list[tuple[str, str]]


def pushes(table: pd.DataFrame) -> Iterator[Push]:
    """Of one variant's steering table."""
    alone = table[table["vector"].notna() & ~table["condition"].astype(str).str.contains("+", regex=False)]
    randoms, ran = [name for name in alone["vector"].unique() if is_random(name)], set(table["condition"])
    for vector, own in alone[~alone["broken"] & ~alone["vector"].isin(randoms)].groupby("vector", sort=False):
        ends = max(0, own["strength"].max()), min(0, own["strength"].min())
        names = ([f"{name}@{x:g}" if x else "baseline" for x in ends] for name in (str(vector), *randoms))
        pair, *controls = ((high, low) for high, low in names)
        if any(ends) and ran.issuperset(pair):
            yield Push(str(vector), pair, list(filter(ran.issuperset, controls)))


def against(own: str, control: str) -> dict[int, str]:
    """The names of a contrast minus its control's and plus it, by the sign that the control is subtracted with."""
    return {1: f"({own}) − ({control})", -1: f"({own}) + ({control})"}


def steering_contrasts(play: Play, table: pd.DataFrame) -> Iterator[dict[str, Any]]:
    for variant, rows in table.groupby("variant", sort=False):
        grid = Comparisons(play, str(variant))
        for push in pushes(rows):
            own, *controls = (x for pair in (push.pair, *push.controls) for x in grid.effect(pair, "cooperation"))
            effects = [own]
            for control in controls:
                names = against(own.name, control.name)
                effects += [control, *(own.minus(control, sign)._replace(name=name) for sign, name in names.items())]
            members = [(play.model, str(variant), x) for x in effects if not np.isnan(own.estimate.mean)]
            yield from judge("steering", members, play.sampled, play.margin)
