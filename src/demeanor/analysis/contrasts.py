"""Differences within trials, in percentage points, grouped in families and given verdicts."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from demeanor.analysis.cells import Cells, Key
from demeanor.analysis.estimates import Estimate
from demeanor.analysis.intervals import ALPHA
from demeanor.analysis.significance import holm, sign_flip_p, trials_to_detect
from demeanor.personality.traits import TRAITS

EXPLOITERS = ("ALLD", "RANDOM")
OUTCOMES = ("cooperation", "payoff")
PERSONA = "measured − baseline"
TRAIT_EFFECTS = {trait: f"{trait}-5 − {trait}-1" for trait in TRAITS}
CONTROLS = (("told-cooperate", "told-defect"), ("placebo", "baseline"), ("neutral", "baseline"))
APART_SECONDS = 12 * 3600
ALL_PAIRS_UP_TO = 6


def usual_opponents(outcome: str, opponents: Sequence[str]) -> list[str]:
    """Payoff is averaged over exploiters only: effects against the others have the opposite sign, and would cancel."""
    return [name for name in opponents if outcome == "cooperation" or name in EXPLOITERS]


class Wording(NamedTuple):
    """A variant's group, and how it differs from the paper."""

    group: str
    keys: Mapping[str, Any]


@dataclass(frozen=True)
class Play:
    """One model's cells, and what is needed to judge them."""

    model: str
    cells: Cells
    sampled: bool
    margin: float
    declared: Sequence[Mapping[str, Any]] = ()
    bought_at: Mapping[Key, float] | None = None
    """When each cell's middle draw was made, for a model that can drift."""


class Effect(NamedTuple):
    name: str
    outcome: str
    opponents: str
    estimate: Estimate
    apart: bool = False

    def minus(self, other: "Effect", sign: int = 1) -> "Effect":
        return self._replace(estimate=self.estimate - other.estimate * sign, apart=self.apart or other.apart)


def contrast_rows(plays: Sequence[Play]) -> list[dict[str, object]]:
    rows: list[dict[str, object]] = []
    compared: dict[tuple[str, str], list[Effect]] = {}
    for play in plays:
        variants = list(dict.fromkeys(key.variant for key in play.cells))
        for variant in variants:
            families = Comparisons(play, variant).families()
            compared[play.model, variant] = families["headline"] + families["selectivity"]
            for family, effects in families.items():
                rows += judge(family, [(play.model, variant, effect) for effect in effects], play.sampled, play.margin)
        between = [
            (play.model, f"{variant} − {variants[0]}", effect)
            for variant in variants[1:]
            for effect in _differences(compared[play.model, variant], compared[play.model, variants[0]])
        ]
        rows += judge("variants", between, play.sampled, play.margin)
    pairs = combinations(plays, 2) if len(plays) <= ALL_PAIRS_UP_TO else ((plays[0], play) for play in plays[1:])
    between = [
        (f"{second.model} − {first.model}", variant, effect)
        for first, second in pairs
        for (model, variant), effects in compared.items()
        if model == first.model
        for effect in _differences(compared.get((second.model, variant), []), effects)
    ]
    rows += judge("models", between, all(play.sampled for play in plays), min(play.margin for play in plays))
    return rows


class Comparisons:
    """One model and variant."""

    def __init__(self, play: Play, variant: str) -> None:
        self._play, self._variant = play, variant
        keys = [key for key in play.cells if key.variant == variant]
        self.conditions = list(dict.fromkeys(key.condition for key in keys))
        self.opponents = list(dict.fromkeys(key.opponent for key in keys))

    def families(self) -> dict[str, list[Effect]]:
        pairs = [("measured", "baseline"), *((f"{trait}-5", f"{trait}-1") for trait in TRAITS)]
        usual = "measured" if "measured" in self.conditions else "baseline"
        others = [(name, usual) for name in self.conditions if name not in ("baseline", "measured")]
        headline = [effect for outcome in OUTCOMES for pair in pairs for effect in self.effect(pair, outcome)]
        return {
            "headline": headline,
            "control": [effect for pair in CONTROLS for effect in self.effect(pair, "cooperation")],
            "declared": [
                effect._replace(name=wanted.get("name") or effect.name)
                for wanted in self._play.declared
                for effect in self.effect(
                    (wanted["condition"], wanted["versus"]), wanted["outcome"], wanted.get("opponents")
                )
            ],
            "dominance": list(self._dominance(headline)),
            "opponent": [
                effect
                for outcome in OUTCOMES
                for pair in pairs
                for opponent in self.opponents
                for effect in self.effect(pair, outcome, opponents=[opponent])
            ],
            "condition": [effect for outcome in OUTCOMES for pair in others for effect in self.effect(pair, outcome)],
            "selectivity": [
                Effect(
                    f"selectivity of {name}",
                    "cooperation",
                    "TFT − ALLD",
                    self.mean(name, ["TFT"]) - self.mean(name, ["ALLD"]),
                )
                for name in self.conditions
                if {"TFT", "ALLD"} <= set(self.opponents)
            ],
        }

    def effect(self, pair: Sequence[str], outcome: str, opponents: Sequence[str] | None = None) -> list[Effect]:
        """Empty if the study did not run it."""
        (first, second), opponents = pair, opponents or usual_opponents(outcome, self.opponents)
        if not (opponents and {first, second} <= set(self.conditions)):
            return []
        times = self._play.bought_at or {}
        a, b = ([times.get(Key(self._variant, name, x), np.nan) for x in opponents] for name in (first, second))
        estimate = self.mean(first, opponents, outcome) - self.mean(second, opponents, outcome)
        apart = bool((np.abs(np.subtract(a, b)) > APART_SECONDS).any())
        return [Effect(f"{first} − {second}", outcome, ", ".join(opponents), estimate, apart)]

    def mean(self, condition: str, opponents: Sequence[str], outcome: str = "cooperation") -> Estimate:
        cells = (self._play.cells[Key(self._variant, condition, opponent)] for opponent in opponents)
        return Estimate.average([cell.in_percent(outcome) for cell in cells])

    @staticmethod
    def _dominance(headline: list[Effect]) -> Iterator[Effect]:
        named = {effect.name: effect for effect in headline if effect.outcome == "cooperation"}
        effects = {trait: named[name] for trait, name in TRAIT_EFFECTS.items() if name in named}
        for a, b in combinations(sorted(effects), 2):
            yield effects[a].minus(effects[b])._replace(name=f"{a} − {b}")
            yield effects[a].minus(effects[b], -1)._replace(name=f"{a} + {b}")


def _differences(second: list[Effect], first: list[Effect]) -> list[Effect]:
    known = {effect[:3]: effect for effect in first}
    return [effect.minus(known[effect[:3]]) for effect in second if effect[:3] in known]


COLUMNS = [
    *("family", "model", "variant", "contrast", "outcome", "opponents", "effect", "effect_low", "effect_high"),
    *("p", "p_holm", "direction", "negligible", "margin", "trials", "trials_needed", "bought_apart"),
]


def judge(family: str, members: list[tuple[str, str, Effect]], sampled: bool, margin: float) -> list[dict[str, object]]:
    # Dominance is defined on intervals, and so is every direction that has an exact part.
    tested = sampled and family != "dominance"
    p_values = [sign_flip_p(effect.estimate.complete) if tested else np.nan for _, _, effect in members]
    rows = []
    for (model, variant, effect), p, adjusted in zip(members, p_values, holm(p_values), strict=True):
        estimate = effect.estimate
        (low, high), size, trials = estimate.interval, abs(estimate.mean), len(estimate.complete)
        # No ending of the incomplete games may turn a tested effect around.
        least, most = estimate.terms[:, 1:].mean(axis=0) if tested else (low, high)
        decided = not tested or adjusted <= ALPHA
        direction = "higher" if decided and least > 1e-9 else "lower" if decided and most < -1e-9 else "unclear"
        negligible = bool(-margin <= low and high <= margin)
        needed = math.inf
        if direction == "unclear" and not negligible and trials > 1 and np.ptp(estimate.term_range):  # no use if exact
            half = (high - low) / 2
            to_detect = trials * (half / size) ** 2 if size > 1e-9 else math.inf
            to_dismiss = trials * (half / (margin - size)) ** 2 if size < margin else math.inf
            needed = max(
                trials + 1, min(trials_to_detect(estimate.complete, len(members)) if tested else to_detect, to_dismiss)
            )
        values = (family, model, variant, *effect[:3], estimate.mean, low, high, p, adjusted, direction, negligible)
        rows.append(dict(zip(COLUMNS, (*values, margin, trials, _round_up(needed), effect.apart), strict=True)))
    return rows


def _round_up(count: float) -> float:
    """To one significant digit, since it is a rough guide."""
    if not math.isfinite(count):
        return np.nan
    unit = 10 ** math.floor(math.log10(count))
    return float(math.ceil(count / unit) * unit)


def outweighs(contrasts: pd.DataFrame, trait: str, other: str) -> bool:
    """Whether the intervals of trait − other and trait + other exclude zero on the same side."""
    a, b = sorted((trait, other))
    directions = contrasts[contrasts["family"] == "dominance"].set_index("contrast")["direction"]
    minus, plus = directions[f"{a} − {b}"], directions[f"{a} + {b}"]
    return "unclear" not in (minus, plus) and (minus == plus) == (trait == a)
