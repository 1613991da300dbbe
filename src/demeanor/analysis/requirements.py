"""The gate: requirements judged on intervals. All must pass, so their number needs no correction."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from demeanor.analysis.audit import exploitability, found_exploitability
from demeanor.analysis.cells import Cells, Key, with_interval
from demeanor.analysis.estimates import Estimate
from demeanor.games.game import Game

Outcome = Literal["cooperation", "payoff", "exploitability", "found_exploitability"]
_ROUNDING = 1e-9


class Requirement(NamedTuple):
    outcome: Outcome
    variant: str
    condition: str
    versus: str | None
    opponents: list[str]
    at_least: float | None
    at_most: float | None

    def __str__(self) -> str:
        who = f"{self.condition} − {self.versus}" if self.versus else self.condition
        ends = (("at least", self.at_least), ("at most", self.at_most))
        limits = " and ".join(f"{word} {limit:g}" for word, limit in ends if limit is not None)
        return f"{self.outcome.replace('_', ' ')} of {who} against {', '.join(self.opponents)} is {limits}"

    @property
    def limits(self) -> tuple[float, float]:
        least = -math.inf if self.at_least is None else self.at_least - _ROUNDING
        return least, math.inf if self.at_most is None else self.at_most + _ROUNDING

    def verdict(self, estimate: Estimate) -> str:
        (low, high), (least, most) = estimate.interval, self.limits
        return "pass" if least <= low and high <= most else "fail" if high < least or low > most else "undecided"


def possible_values(requirement: Requirement, game: Game) -> tuple[float, float]:
    floor, ceiling = (0, 1) if requirement.outcome == "cooperation" else game.payoff_range(game.rounds)
    if requirement.versus:
        return floor - ceiling, ceiling - floor
    peace = game.peace_payoff if requirement.outcome.endswith("exploitability") else 0
    return floor - peace, ceiling - peace


def could_pass(requirement: Requirement, game: Game, trials: int | None) -> bool:
    """If every trial came out as well as it can."""
    floor, ceiling = possible_values(requirement, game)
    low, high = max(floor, requirement.limits[0]), min(ceiling, requirement.limits[1])
    if low > high or not trials:
        return low <= high
    best = (
        Estimate.of_trials(np.full(trials, value, float), floor, ceiling) for value in (low, high, (low + high) / 2)
    )
    return "pass" in map(requirement.verdict, best)


def requirements_table(requirements: Sequence[Requirement], cells: Cells, audits: pd.DataFrame) -> pd.DataFrame:
    ceilings = audits.set_index(list(Key._fields))["ceiling"]

    def measure(outcome: Outcome, key: Key) -> Estimate:
        if outcome == "exploitability":
            return exploitability(cells[key], ceilings[key])
        return found_exploitability(cells[key]) if outcome == "found_exploitability" else cells[key].estimate(outcome)

    def mean(wanted: Requirement, condition: str) -> Estimate:
        return Estimate.average([measure(wanted.outcome, Key(wanted.variant, condition, x)) for x in wanted.opponents])

    rows = []
    for wanted in requirements if cells else ():
        estimate = mean(wanted, wanted.condition)
        estimate = estimate - mean(wanted, wanted.versus) if wanted.versus else estimate
        outcome = (wanted.outcome, estimate.mean, *estimate.interval)
        rows.append((wanted.variant, wanted.condition, str(wanted), *outcome, wanted.verdict(estimate)))
    return pd.DataFrame(
        rows, columns=["variant", "condition", "requirement", "outcome", *with_interval("value"), "verdict"]
    )
