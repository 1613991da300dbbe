"""Conditions: who the agent is told that it is."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product

from demeanor.errors import unknown
from demeanor.personality.persona import CONTROLS, data
from demeanor.personality.traits import HIGHEST, LOWEST, TRAITS, Profile

MAX_CONDITIONS = 5000
MAX_STRENGTH = 100

_SCORE = r"\d+(?:\.\d+)?"
_SETTING = re.compile(rf"([EACNO])-(?:({_SCORE})\.\.({_SCORE})(?::({_SCORE}))?|({_SCORE}(?:/{_SCORE})*))")
_STEERED = re.compile(rf"(?:(.+)\+)?\s*(\w+)@([+-]?{_SCORE}(?:/[+-]?{_SCORE})*)")


@dataclass(frozen=True)
class Condition:
    """With neither scores nor text, it has no persona at all."""

    name: str
    scores: Profile | None = None
    """The scores that replace the model's own."""
    text: str | None = None
    vector: str | None = None
    """The name of a steering vector, which is added at `strength`."""
    strength: float = 0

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


def is_random(vector: str) -> bool:
    return bool(re.fullmatch(r"random\d*", vector))


def parse_conditions(written: str, named: Mapping[str, Condition] = NAMED) -> list[Condition]:
    """A persona, a vector at some strengths such as `A@-0.2/0.2`, or both, as in `measured+A@0.2`."""
    if not (match := _STEERED.fullmatch(written.strip())) or written.strip().lower() in named:
        return _personas(written, named)
    vector = match[2].upper() if match[2].upper() in TRAITS else match[2].lower()
    strengths = [float(f"{float(strength) + 0:g}") for strength in match[3].split("/")]
    if max(map(abs, strengths)) > MAX_STRENGTH:
        raise ValueError(f"{written!r} has a strength beyond the limit of {MAX_STRENGTH}")
    personas = _personas(match[1], named) if match[1] else [Condition("")]
    if any(persona.vector for persona in personas):
        raise ValueError(f"{written!r} has two vectors, and a condition takes one")
    _check_count(written, len(personas) * len(strengths))
    return [
        replace(persona, name=f"{persona.name}+{vector}@{x:g}".removeprefix("+"), vector=vector, strength=x)
        for persona, x in product(personas, strengths)
    ]


def _personas(written: str, named: Mapping[str, Condition]) -> list[Condition]:
    """A name, or scores: `A-2.5`, `A-1+E-5`, the sweep `A-1..5:0.5` or the factorial `A-1/5+E-1/5`."""
    if known := named.get(written.strip().lower()):
        return [known]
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
    _check_count(written, math.prod(map(len, levels.values())))
    profiles = (dict(zip(levels, scores, strict=True)) for scores in product(*levels.values()))
    return [Condition("+".join(f"{t}-{scores[t]:g}" for t in TRAITS if t in scores), scores) for scores in profiles]


def _check_count(written: str, count: int) -> None:
    if count > MAX_CONDITIONS:
        raise ValueError(f"{written!r} gives more than the limit of {MAX_CONDITIONS:,} conditions")


def _sweep(written: str, start: float, stop: float, step: float) -> list[float]:
    steps = round((stop - start) / step) if step >= 0.01 else 0
    if steps < 1 or not math.isclose(start + steps * step, stop):
        raise ValueError(f"{written!r} should rise to its end in whole steps of 0.01 or more")
    return [round(start + index * step, 6) for index in range(steps + 1)]
