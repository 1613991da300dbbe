"""The betting interval of Waudby-Smith and Ramdas (arXiv 2010.09686, Theorem 3). It holds at any sample size."""

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]

ALPHA = 0.05
BET_CAP = 0.9


def betting_interval(lowest: Values, highest: Values) -> tuple[float, float]:
    """A 95% interval for the mean of values in [0, 1], in trial order, each known to lie between two bounds."""
    return _lower_limit(lowest), 1 - _lower_limit(1 - highest)


def _lower_limit(values: Values) -> float:
    """The least mean that betting on "higher" cannot refute. Capital falls as that mean rises, so bisect."""
    if not len(values):
        return 0.0
    count, threshold = len(values), np.log(2 / ALPHA)
    seen = np.arange(2, count + 2)
    means = (0.5 + values.cumsum()) / seen
    variances = (0.25 + ((values - means) ** 2).cumsum()) / seen
    bets = np.sqrt(2 * threshold / (count * np.r_[0.25, variances[:-1]]))
    refuted, stands = 0.0, 1.0
    for _ in range(16):
        mean = (refuted + stands) / 2
        log_capital = np.log1p(np.minimum(bets, BET_CAP / mean) * (values - mean)).cumsum()
        refuted, stands = (mean, stands) if log_capital.max() >= threshold else (refuted, mean)
    return refuted
