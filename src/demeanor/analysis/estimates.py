"""An expected value: an exact part plus a mean over trials. Sums of these are contrasts, paired by trial."""

from dataclasses import dataclass

import numpy as np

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

    def __add__(self, other: "Estimate") -> "Estimate":
        (a, b), (c, d) = np.add((self.term_range, self.limits), (other.term_range, other.limits))
        return Estimate(self.exact + other.exact, self.terms + other.terms, (a, b), (c, d))

    def __mul__(self, factor: float) -> "Estimate":
        order = [0, 1, 2] if factor >= 0 else [0, 2, 1]
        (a, b), (c, d) = np.sort(np.multiply((self.term_range, self.limits), factor))
        return Estimate(self.exact[order] * factor, self.terms[:, order] * factor, (a, b), (c, d))

    def __sub__(self, other: "Estimate") -> "Estimate":
        return self + other * -1

    @property
    def complete(self) -> Values:
        """The terms of the trials whose games all finished."""
        return self.terms[~np.isnan(self.terms[:, 0]), 0]

    @property
    def mean(self) -> float:
        return float(self.exact[0] + self.complete.mean()) if len(self.complete) else np.nan

    def interval(self) -> tuple[float, float]:
        floor, ceiling = self.term_range
        low = high = 0.0
        if ceiling > floor:
            scaled = ((self.terms - floor) / (ceiling - floor)).clip(0, 1)
            low, high = betting_interval(scaled[:, 1], scaled[:, 2])
        low, high = (
            floor + end * (ceiling - floor) + exact for end, exact in ((low, self.exact[1]), (high, self.exact[2]))
        )
        low, high = np.clip([np.fmin(low, self.mean), np.fmax(high, self.mean)], *self.limits)
        return float(low), float(high)
