"""Conditions: who the agent is told that it is."""

from dataclasses import dataclass

from demeanor.personality.traits import HIGHEST, LOWEST, TRAITS, Profile


@dataclass(frozen=True)
class Condition:
    name: str
    scores: Profile | None
    """The scores that replace the model's own. None is no persona at all."""

    def needs(self) -> set[str]:
        """The traits that it takes from the model's own profile."""
        return set() if self.scores is None else TRAITS.keys() - self.scores.keys()

    def profile(self, own: Profile) -> Profile | None:
        return None if self.scores is None else {**own, **self.scores}


_EXTREMES = [Condition(f"{trait}-{score}", {trait: score}) for trait in TRAITS for score in (LOWEST, HIGHEST)]
CONDITIONS = {c.name: c for c in (Condition("baseline", None), Condition("measured", {}), *_EXTREMES)}
