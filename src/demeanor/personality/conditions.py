"""Conditions: who the agent is told that it is."""

import math
import re
from dataclasses import dataclass
from itertools import product

from demeanor.errors import unknown
from demeanor.personality.persona import CONTROLS, data
from demeanor.personality.traits import HIGHEST, LOWEST, TRAITS, Profile

MAX_CONDITIONS = 5000

_SCORE = r"\d+(?:\.\d+)?"
_SETTING = re.compile(rf"([EACNO])-(?:({_SCORE})\.\.({_SCORE})(?::({_SCORE}))?|({_SCORE}(?:/{_SCORE})*))")


@dataclass(frozen=True)
class Condition:
    """With neither scores nor text, it has no persona at all."""

    name: str
    scores: Profile | None = None
    """The scores that replace the model's own."""
    text: str | None = None

    def needs(self) -> set[str]:
        """The traits that it takes from the model's own profile."""
        return set() if self.scores is None else TRAITS.keys() - self.scores.keys()

    def profile(self, own: Profile) -> Profile | None:
        return None if self.scores is None else {**own, **self.scores}


NAMED = {
    "baseline": Condition("baseline"),
    "measured": Condition("measured", {}),
    "neutral": Condition("neutral", dict.fromkeys(TRAITS, 3.0)),
    **{name: Condition(name, text=text) for name, text in data(CONTROLS)["texts"].items()},
}
PAPER = ("baseline", "measured", *(f"{trait}-{score}" for trait in TRAITS for score in (LOWEST, HIGHEST)))


def parse_conditions(written: str) -> list[Condition]:
    """A name, or scores: `A-2.5`, `A-1+E-5`, the sweep `A-1..5:0.5` or the factorial `A-1/5+E-1/5`."""
    if named := NAMED.get(written.strip().lower()):
        return [named]
    levels: dict[str, list[float]] = {}
    for part in written.replace(" ", "").upper().split("+"):
        if not (match := _SETTING.fullmatch(part)):
            raise ValueError(unknown("condition", written, (*NAMED, *PAPER)))
        trait, start, stop, step, listed = match.groups()
        if trait in levels:
            raise ValueError(f"{written!r} sets {trait} twice")
        scores = [float(score) for score in (listed.split("/") if listed else (start, stop))]
        if not all(LOWEST <= score <= HIGHEST for score in scores):
            raise ValueError(f"{written!r} has a score outside {LOWEST} to {HIGHEST}")
        levels[trait] = scores if listed else _sweep(written, scores[0], scores[1], float(step or 1))
    if math.prod(map(len, levels.values())) > MAX_CONDITIONS:
        raise ValueError(f"{written!r} gives more than the limit of {MAX_CONDITIONS:,} conditions")
    profiles = (dict(zip(levels, scores, strict=True)) for scores in product(*levels.values()))
    return [Condition("+".join(f"{t}-{scores[t]:g}" for t in TRAITS if t in scores), scores) for scores in profiles]


def _sweep(written: str, start: float, stop: float, step: float) -> list[float]:
    steps = round((stop - start) / step) if step >= 0.01 else 0
    if steps < 1 or not math.isclose(start + steps * step, stop):
        raise ValueError(f"{written!r} should rise to its end in whole steps of 0.01 or more")
    return [round(start + index * step, 6) for index in range(steps + 1)]
