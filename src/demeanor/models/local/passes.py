"""Getting next-token logits from a network, and the plain way to do it."""

from collections import OrderedDict
from collections.abc import Sequence
from copy import deepcopy
from inspect import signature
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor

from demeanor.models.local.residual import Residual
from demeanor.models.protocol import Steer

Tokens = tuple[int, ...]
_CACHE_NAMES = ("cache", "past_key_values", "cache_params")


class Query(NamedTuple):
    """Asks for the logits after each of the last `wanted` tokens."""

    tokens: Tokens
    wanted: int
    steer: Steer | None = None


class Passes(Protocol):
    residual: Residual
    batch: int
    """New tokens worth gathering for one call."""
    capacity: int
    """Tokens that it can cache."""
    computed: int
    """Tokens that have gone through the network."""

    def logits(self, queries: Sequence[Query]) -> list[Sequence[Tensor]]: ...

    def next_round(self) -> None:
        """Marks the start of a new set of prompts."""


def shared_length(a: Sequence[int], b: Sequence[int]) -> int:
    return next((index for index, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


class PlainPasses:
    """One sequence at a time, on the model's own cache, which is copied wherever two sequences part.

    With a capacity of 0 nothing is cached: that is the reference which the other ways must match.
    """

    batch = 1

    def __init__(self, network: Any, capacity: int, layer_path: str | None = None) -> None:
        self._network, self.capacity, self.residual = network, capacity, Residual(network, layer_path)
        self._caches: OrderedDict[tuple[Steer | None, Tokens], Any] = OrderedDict()
        self._cache_name = next((name for name in _CACHE_NAMES if name in signature(network.forward).parameters), "")
        self.computed = 0

    def next_round(self) -> None:
        pass

    def logits(self, queries: Sequence[Query]) -> list[Sequence[Tensor]]:
        return [self._logits(query) for query in queries]

    def _logits(self, query: Query) -> Sequence[Tensor]:
        stem, steer = query.tokens[: -query.wanted] if self.capacity else (), query.steer
        cached = sorted((tokens for under, tokens in self._caches if under == steer), key=len)
        fork = max((shared_length(stem, known) for known in cached), default=0)
        start: Tokens = ()
        for known in cached:
            if stem[: len(known)] == known:
                self._caches.move_to_end((steer, start := known))
        for end in (fork, len(stem)):
            if end > len(start):
                output = self._run(start, Query(stem[:end], 1, steer))
                self._caches[steer, start := stem[:end]] = next(output[key] for key in _CACHE_NAMES if key in output)
        rows: Tensor = self._run(start, query).logits[0, -query.wanted :]
        while sum(len(tokens) for _, tokens in self._caches) > self.capacity:
            self._caches.popitem(last=False)
        return rows.float().unbind()

    def _run(self, start: Tokens, query: Query) -> Any:
        new = query.tokens[len(start) :]
        self.computed += len(new)
        cache = {self._cache_name: deepcopy(self._caches[query.steer, start])} if start else {}
        with self.residual.steered([(query.steer, len(new))]):
            row = torch.tensor([new], device=self._network.device)
            return self._network(row, use_cache=bool(self.capacity), logits_to_keep=query.wanted, **cache)
