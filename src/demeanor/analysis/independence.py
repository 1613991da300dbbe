"""Whether the choices of one request are as independent as those of different requests."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

MAX_CORRELATION = 0.3
PERMUTATIONS = 2000
MAX_PERMUTED_DRAWS = 5000


class Agreement:
    """Pools, over prompts that took several requests, how often two choices of one request have the same reading."""

    def __init__(self) -> None:
        self._pairs = self._observed = self._expected = 0.0
        self._tested: list[list[tuple[int, Hashable]]] = []
        self._tested_draws = 0

    def add(self, draws: Sequence[tuple[int, Hashable]]) -> None:
        """One prompt's draws, each as its request and its reading."""
        if len(draws) < 3:
            return
        pairs, alike, every = _pairs([r for r, _ in draws]), _pairs([x for _, x in draws]), _pairs([0] * len(draws))
        if 0 < pairs < every and 0 < alike < every:  # otherwise every permutation agrees equally
            self._pairs += pairs
            self._observed += _pairs(draws)
            self._expected += pairs * alike / every
            self._tested.append(list(draws))
            self._tested_draws += len(draws)
            while self._tested_draws - len(self._tested[0]) > MAX_PERMUTED_DRAWS:
                self._tested_draws -= len(self._tested.pop(0))

    @property
    def correlation(self) -> float | None:
        """0 where choices agree only by chance, and 1 for copies."""
        return (self._observed - self._expected) / (self._pairs - self._expected) if self._pairs else None

    def dependent(self) -> bool:
        """Correlated, and more alike than in any of 2,000 shuffles of each prompt's readings among its requests."""
        if (self.correlation or 0) <= MAX_CORRELATION:
            return False
        random, shuffled = np.random.default_rng(0), np.zeros(PERMUTATIONS)
        for draws in self._tested:
            codes = {reading: code for code, reading in enumerate(dict.fromkeys(x for _, x in draws))}
            requests, readings = np.array(sorted((request, codes[reading]) for request, reading in draws)).T
            shuffled += _agreeing(
                requests, random.permuted(np.tile(readings.astype(np.int16), (PERMUTATIONS, 1)), axis=1)
            )
        return bool(shuffled.max() < sum(map(_pairs, self._tested)))


def _pairs(labels: Sequence[Hashable]) -> int:
    return sum(count * (count - 1) // 2 for count in Counter(labels).values())


def _agreeing(requests: NDArray[np.int64], readings: NDArray[np.int16]) -> NDArray[np.int64]:
    """For each row of readings, the pairs that agree within a request. `requests` is sorted."""
    total = np.zeros(len(readings), np.int64)
    for gap in range(1, max(Counter(requests.tolist()).values())):
        total += ((readings[:, gap:] == readings[:, :-gap]) & (requests[gap:] == requests[:-gap])).sum(axis=1)
    return total
