"""Getting next-token logits from a network, and the plain way to do it."""

from collections import OrderedDict
from collections.abc import Sequence
from copy import deepcopy
from inspect import signature
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor

Tokens = tuple[int, ...]
_CACHE_NAMES = ("cache", "past_key_values", "cache_params")


class Query(NamedTuple):
    """Asks for the logits after each of the last `wanted` tokens."""

    tokens: Tokens
    wanted: int


class Passes(Protocol):
    batch: int
    """New tokens worth gathering for one call."""
    computed: int
    """Tokens that have gone through the network."""

    def logits(self, queries: Sequence[Query]) -> list[Sequence[Tensor]]: ...

    def next_round(self) -> None:
        """Marks the start of a new set of prompts."""


def shared_length(a: Tokens, b: Tokens) -> int:
    return next((index for index, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


class PlainPasses:
    """One sequence at a time, on the model's own cache, which is copied wherever two sequences part.

    With a capacity of 0 nothing is cached: that is the reference which the other ways must match.
    """

    batch = 1

    def __init__(self, network: Any, capacity: int) -> None:
        self._network, self._capacity = network, capacity
        self._caches: OrderedDict[Tokens, Any] = OrderedDict()
        self._cache_name = next((name for name in _CACHE_NAMES if name in signature(network.forward).parameters), "")
        self.computed = 0

    def next_round(self) -> None:
        pass

    def logits(self, queries: Sequence[Query]) -> list[Sequence[Tensor]]:
        return [self._logits(query) for query in queries]

    def _logits(self, query: Query) -> Sequence[Tensor]:
        stem = query.tokens[: -query.wanted] if self._capacity else ()
        fork = max((shared_length(stem, known) for known in self._caches), default=0)
        start: Tokens = ()
        for known in sorted(self._caches, key=len):
            if stem[: len(known)] == known:
                self._caches.move_to_end(start := known)
        for end in (fork, len(stem)):
            if end > len(start):
                output = self._run(start, stem[:end], 1)
                self._caches[start := stem[:end]] = next(output[key] for key in _CACHE_NAMES if key in output)
        rows: Tensor = self._run(start, query.tokens, query.wanted).logits[0, -query.wanted :]
        while sum(map(len, self._caches)) > self._capacity:
            self._caches.popitem(last=False)
        return rows.float().unbind()

    def _run(self, start: Tokens, tokens: Tokens, wanted: int) -> Any:
        self.computed += len(tokens) - len(start)
        new = torch.tensor([tokens[len(start) :]], device=self._network.device)
        cache = {self._cache_name: deepcopy(self._caches[start])} if start else {}
        return self._network(new, use_cache=bool(self._capacity), logits_to_keep=wanted, **cache)
