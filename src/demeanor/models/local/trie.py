"""Which token each slot of the key-value cache holds. A prefix that sequences share has one set of slots."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from demeanor.models.local.passes import Query
from demeanor.models.protocol import Steer

Slots = NDArray[np.int64]
_Edge = tuple[int | Steer | None, int]
"""A slot and the token after it. Each steering vector is a root of its own, since it changes every key and value."""


class Trie:
    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.round = 0
        self.depth = np.zeros(capacity, np.int64)
        self._children: dict[_Edge, int] = {}
        self._edges: dict[int, _Edge] = {}
        self._free = list(reversed(range(capacity)))
        self._clock = 0
        self._used_at = np.zeros(capacity, np.int64)
        self._last_round = np.zeros(capacity, np.int64)
        self._rounds_used = np.zeros(capacity, np.int64)

    def insert(self, queries: Sequence[Query]) -> list[tuple[Slots, int]] | None:
        """Each sequence's slots, and how many of them were filled before it came. None if they cannot all fit."""
        self._clock += 1
        known = [self._follow(query, []) for query in queries]
        for path in known:
            self._touch(np.array(path, np.int64))
        placed: list[tuple[Slots, int]] = []
        for query, path in zip(queries, known, strict=True):
            filled = len(self._follow(query, path))
            if not self._make_room(len(query.tokens) - filled):
                for slots, start in placed:
                    self._evict(slots[start:])
                return None
            for token in query.tokens[filled:]:
                edge, slot = (path[-1] if path else query.steer, token), self._free.pop()
                self._children[edge], self._edges[slot] = slot, edge
                path.append(slot)
            slots = np.array(path, np.int64)
            self.depth[slots] = np.arange(len(slots))
            self._touch(slots)
            placed.append((slots, filled))
        return placed

    def _follow(self, query: Query, path: list[int]) -> list[int]:
        for token in query.tokens[len(path) :]:
            if (slot := self._children.get((path[-1] if path else query.steer, token))) is None:
                break
            path.append(slot)
        return path

    def _touch(self, slots: Slots) -> None:
        self._used_at[slots] = self._clock
        self._rounds_used[slots] += (self._last_round[slots] != self.round) | (self._rounds_used[slots] == 0)
        self._last_round[slots] = self.round

    def _make_room(self, needed: int) -> bool:
        """Personas and rules come back every round and histories do not, so what served in fewest rounds goes first.

        A token never ranks below its descendants, so no path is left with a gap.
        """
        if needed > len(self._free):
            idle = np.flatnonzero((self._rounds_used > 0) & (self._used_at < self._clock))
            order = np.lexsort((-self.depth[idle], self._used_at[idle], self._rounds_used[idle]))
            self._evict(idle[order[: max(needed - len(self._free), self.capacity // 32)]])
        return needed <= len(self._free)

    def _evict(self, slots: Slots) -> None:
        self._rounds_used[slots] = 0
        for slot in slots.tolist():
            del self._children[self._edges.pop(slot)]
            self._free.append(slot)
