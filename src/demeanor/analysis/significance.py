"""The sign-flip test, Holm's correction, and how many trials a question would take."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from demeanor.analysis.intervals import ALPHA, Values

LEVELS = 32
POWER = 0.8


def sign_flip_p(differences: Values) -> float:
    """The exact two-sided p-value of the sum, with each difference equally likely to have had the other sign.

    Sizes are rounded to 32 levels. That keeps the test exact, and lets one FFT give the whole distribution.
    """
    if not len(differences) or (largest := np.abs(differences).max()) < 1e-9:
        return 1.0
    steps = np.rint(differences / largest * LEVELS).astype(int)
    sizes, counts = np.unique(np.abs(steps), return_counts=True)
    reach = int(min(np.abs(steps).sum(), 8 * math.sqrt(counts @ sizes**2)))  # beyond 8 SDs lies under 1e-13
    points = 1 << (2 * reach).bit_length()
    angles = 2 * np.pi * np.arange(points // 2 + 1) / points
    chances = np.fft.irfft(np.prod(np.cos(np.outer(sizes, angles)) ** counts[:, None], axis=0), points)
    return float(np.clip(2 * chances[abs(steps.sum()) : reach + 1].sum(), 1e-12, 1)) if steps.sum() else 1.0


def holm(p_values: Sequence[float]) -> Values:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)


def trials_to_detect(differences: Values, family_size: int) -> float:
    """For 80% power after correction, if the effect and the spread are as they look."""
    if len(differences) < 2 or abs(differences.mean()) < 1e-9:
        return math.inf
    level = ALPHA / family_size
    z = NormalDist().inv_cdf(1 - level / 2) + NormalDist().inv_cdf(POWER)
    # A test by signs cannot reach its level with too few trials that differ, however large the effect.
    fewest = math.log2(2 / level) / np.mean(np.abs(differences) > 1e-9)
    return float(max(fewest, (z * differences.std(ddof=1) / differences.mean()) ** 2))


def fisher_p(first: int, second: int, each: int) -> float:
    """Fisher's exact test, two-sided, for the successes of two groups that have `each` tries."""
    tail = sum(math.comb(each, x) * math.comb(each, first + second - x) for x in range(min(first, second) + 1))
    return min(1, 2 * tail / math.comb(2 * each, first + second))
