"""An expected value: an exact part plus a mean over trials. Sums of these are contrasts, paired by trial."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from demeanor.analysis.intervals import Values, betting_interval


@dataclass(frozen=True)
class Estimate:
    """Each array's last axis is (value, lowest, highest). An incomplete game has bounds but no value."""

    exact: Values
    terms: Values
    """A row for each trial."""
    term_range: tuple[float, float]
    """What any trial's term could have been."""
    limits: tuple[float, float]
    """What the whole could be."""

    @classmethod
    def of_trials(cls, values: Values, floor: float, ceiling: float) -> "Estimate":
        """A plain mean. A value that is NaN could have been anything."""
        bounds = [np.nan_to_num(values, nan=end) for end in (floor, ceiling)]
        return cls(np.zeros(3), np.column_stack([values, *bounds]), (floor, ceiling), (floor, ceiling))

    @staticmethod
    def average(estimates: Sequence["Estimate"]) -> "Estimate":
        return sum(estimates[1:], estimates[0]) * (1 / len(estimates))

    def __add__(self, other: "Estimate") -> "Estimate":
        """Runs of different sizes are paired over the trials that both have."""
        (a, b), (c, d) = np.add((self.term_range, self.limits), (other.term_range, other.limits))
        both = min(len(self.terms), len(other.terms))
        return Estimate(self.exact + other.exact, self.terms[:both] + other.terms[:both], (a, b), (c, d))

    def __mul__(self, factor: float) -> "Estimate":
        order = [0, 1, 2] if factor >= 0 else [0, 2, 1]
        (a, b), (c, d) = np.sort(np.multiply((self.term_range, self.limits), factor))
        return Estimate(self.exact[order] * factor, self.terms[:, order] * factor, (a, b), (c, d))

    def __sub__(self, other: "Estimate") -> "Estimate":
        return self + other * -1

    def shifted(self, by: float) -> "Estimate":
        return Estimate(self.exact + by, self.terms, self.term_range, (self.limits[0] + by, self.limits[1] + by))

    @property
    def complete(self) -> Values:
        """The terms of the trials whose games all finished."""
        values = self.terms[:, 0]
        return values[~np.isnan(values)]

    @property
    def mean(self) -> float:
        return float(self.exact[0] + self.complete.mean()) if len(self.complete) else np.nan

    @cached_property
    def interval(self) -> tuple[float, float]:
        floor, ceiling = self.term_range
        ends = (0.0, 0.0)
        if ceiling > floor:
            scaled = ((self.terms - floor) / (ceiling - floor)).clip(0, 1)
            ends = betting_interval(scaled[:, 1], scaled[:, 2])
        low, high = floor + np.multiply(ends, ceiling - floor) + self.exact[1:]
        low, high = np.clip([np.fmin(low, self.mean), np.fmax(high, self.mean)], *self.limits)
        return float(low), float(high)


def weigh_games(games: pd.DataFrame, values: Values, limits: tuple[float, float], trials: int) -> Estimate:
    """The expected value over one cell's games, each with a row of `values`."""
    weights, sampled = games["weight"].to_numpy(), games["trial"].notna().to_numpy()
    mass, (floor, ceiling) = weights[sampled].sum(), limits
    mass = 1.0 if sampled.all() else mass  # a sum of 1 / trials is not quite 1
    terms = np.zeros((trials, 3))
    terms[games["trial"].to_numpy(int, na_value=0)[sampled] - 1] = mass * values[sampled]
    # Two policies whose probabilities differ by d at a move part ways there with probability at most d.
    slack = min(1.0, float(weights @ games["slack"].to_numpy())) * (ceiling - floor)
    exact = weights[~sampled] @ values[~sampled] + np.array([0, -slack, slack])
    return Estimate(exact, terms, (mass * floor, mass * ceiling), limits)
