"""Whether an effect survives other wordings, and how it grows with a score."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import pandas as pd

from demeanor.analysis.cells import with_interval
from demeanor.analysis.contrasts import COLUMNS, TRAIT_EFFECTS, Comparisons, Effect, Play, Wording, judge
from demeanor.analysis.estimates import Estimate

WORDING_COLUMNS = [
    *("group", "variants", "contrast", *with_interval("effect"), "least", "most", "direction", "negligible"),
    *("margin", "verdict", *with_interval("shift"), "shifted"),
]


def wording_table(play: Play, wordings: Mapping[str, Wording]) -> pd.DataFrame:
    """One contrast in cooperation under each group of variants, judged against the first group.

    It is agreeableness's if the first variant ran that. `shift` is what the wording did to both sides alike.
    """
    grids = {variant: Comparisons(play, variant) for variant in wordings}
    families = next(iter(grids.values())).families()
    candidates = [effect.name for name in ("headline", "condition") for effect in families[name]]
    candidates += ["{condition} − {versus}".format_map(declared) for declared in play.declared]
    if len(grids) < 2 or not candidates:
        return pd.DataFrame(columns=WORDING_COLUMNS)
    name = TRAIT_EFFECTS["A"] if TRAIT_EFFECTS["A"] in candidates else candidates[0]
    pair = name.rsplit(" − ", 1)

    groups: dict[str, list[tuple[Effect, Effect]]] = defaultdict(list)
    for variant, grid in grids.items():
        for effect in grid.effect(pair, "cooperation"):
            level = (grid.mean(pair[0], grid.opponents) + grid.mean(pair[1], grid.opponents)) * 0.5
            groups[wordings[variant].group].append((effect, effect._replace(estimate=level)))
    if len(groups) < 2:
        return pd.DataFrame(columns=WORDING_COLUMNS)
    effects, levels = ([_mean([member[side] for member in group]) for group in groups.values()] for side in (0, 1))

    def judged(members: list[Effect]) -> list[dict[str, Any]]:
        return judge("wording", [("", "", member) for member in members], play.sampled, play.margin)

    own = judged(effects)
    changes, shifts = (judged([x.minus(members[0]) for x in members]) for members in (effects, levels))
    rows = []
    for (group, members), row, change, shift in zip(groups.items(), own, changes, shifts, strict=True):
        means = pd.Series([effect.estimate.mean for effect, _ in members])
        rows.append(
            {key: row[key] for key in COLUMNS}
            | {"group": group, "variants": len(members), "least": means.min(), "most": means.max()}
            | {"verdict": "reference" if row is own[0] else _fate(own[0], row, change)}
            | {
                "shift": shift["effect"],
                "shift_low": shift["effect_low"],
                "shift_high": shift["effect_high"],
                "shifted": _real(shift),
            }
        )
    return pd.DataFrame(rows, columns=WORDING_COLUMNS)


def _mean(effects: list[Effect]) -> Effect:
    return effects[0]._replace(estimate=Estimate.average([effect.estimate for effect in effects]))


def _real(row: Mapping[str, Any]) -> bool:
    """It has a direction, and seems to be beyond the margin."""
    return bool(row["direction"] != "unclear" and abs(row["effect"]) > row["margin"])


def _fate(reference: Mapping[str, Any], row: Mapping[str, Any], change: Mapping[str, Any]) -> str:
    if reference["direction"] == "unclear" or reference["negligible"]:
        return "appears" if _real(row) else "negligible" if row["negligible"] else "undecided"
    slight = (
        row["direction"] == "unclear" and max(-row["effect_low"], row["effect_high"]) < abs(reference["effect"]) / 3
    )
    if row["negligible"] or slight:
        return "vanishes"
    smaller = _real(change) and change["direction"] != reference["direction"]
    if row["direction"] == "unclear":
        return "weakens or vanishes" if smaller else "undecided"
    if row["direction"] != reference["direction"]:
        return "reverses"
    return "weakens" if smaller else "survives"


def dose_table(play: Play) -> pd.DataFrame:
    """Cooperation over all opponents, for each trait that ran at three scores or more."""
    rows = []
    for variant in dict.fromkeys(key.variant for key in play.cells):
        grid, sweeps = Comparisons(play, variant), defaultdict[str, dict[float, str]](dict)
        for condition in grid.conditions:
            if match := re.fullmatch(r"([EACNO])-([\d.]+)", condition):
                sweeps[match[1]][float(match[2])] = condition
        for trait, sweep in sweeps.items():
            for score, condition in sorted(sweep.items()) if len(sweep) > 2 else ():
                estimate = grid.mean(condition, grid.opponents) * 0.01
                rows.append((variant, trait, score, estimate.mean, *estimate.interval))
    return pd.DataFrame(rows, columns=["variant", "trait", "score", *with_interval("cooperation")])
