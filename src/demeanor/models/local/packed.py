"""The fast path: the new tokens of many sequences go through the network as one row, each seeing only its own past.

The network is transformers' own. It is given an attention function that keeps keys and values in trie slots.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor

from demeanor.errors import DemeanorError
from demeanor.models.local.hardware import attention
from demeanor.models.local.passes import Query
from demeanor.models.local.residual import Residual
from demeanor.models.local.trie import Slots, Trie

ATTENTION = "demeanor_tree"
BLOCK = 256
"""Neighbouring tokens share most of their past, so each block of them attends to its own short list of keys."""


@dataclass(frozen=True)
class _Run:
    """Tokens `start` to `end` of a path, to be computed."""

    path: Slots
    query: Query
    start: int
    end: int


class _Bundle:
    """Blocks of one length and about as many keys, which attend in one call."""

    def __init__(self, blocks: list[tuple[int, list[_Run], Slots]], device: torch.device) -> None:
        """Each block comes with its place in the row, and the slots that it sees."""
        length = sum(run.end - run.start for run in blocks[0][1])
        width = -(-max(len(seen) for _, _, seen in blocks) // 16) * 16  # GPU kernels want aligned masks
        # For each query, how far back each key lies on its path. Negative where it is not on it.
        distance = np.full((len(blocks), length, width), -1, np.int32)
        for grid, (_, runs, seen) in zip(distance, blocks, strict=True):
            row = 0
            for run in runs:
                back = np.arange(run.start, run.end, dtype=np.int32)[:, None] - np.arange(run.end, dtype=np.int32)
                grid[row : row + len(back), np.searchsorted(seen, run.path[: run.end])] = back
                row += len(back)
        keys = np.stack([np.pad(seen, (0, width - len(seen)), "edge") for _, _, seen in blocks])
        self.rows = torch.as_tensor(
            np.concatenate([start + np.arange(length) for start, _, _ in blocks]), device=device
        )
        self._keys, self._distance = torch.as_tensor(keys, device=device), torch.as_tensor(distance, device=device)
        self._masks: dict[tuple[int | None, int], Tensor] = {}

    def attend(self, query: Tensor, pools: tuple[Tensor, Tensor], scale: float | None, window: int | None) -> Tensor:
        blocks, length, width = self._distance.shape
        key, value = (
            x.index_select(0, self._keys.flatten()).unflatten(0, (blocks, width)).transpose(1, 2) for x in pools
        )
        # The heads that share a key head queue up as extra queries, so that keys are never repeated.
        group = query.shape[1] // key.shape[1]
        queued = query.index_select(0, self.rows).view(blocks, length, key.shape[1], group, -1)
        if (window, group) not in self._masks:
            visible = (self._distance >= 0) & (self._distance < (window or 2**30))
            self._masks[window, group] = (
                torch.where(visible, 0, -torch.inf).to(query.dtype).repeat(1, group, 1)[:, None]
            )
        queued = queued.permute(0, 2, 3, 1, 4).flatten(2, 3)
        mixed = attention(queued, key, value, self._masks[window, group], scale)
        return torch.unflatten(mixed, 2, (group, length)).permute(0, 3, 1, 2, 4).flatten(2, 3).flatten(0, 1)


class _Row:
    """One forward pass: where its tokens go in the cache, and what each may see."""

    def __init__(self, runs: list[_Run], trie: Trie, cache: dict[int, tuple[Tensor, Tensor]], device: torch.device):
        self._cache, self._capacity = cache, trie.capacity
        self.windows: set[int | None] = set()
        slots = np.concatenate([run.path[run.start : run.end] for run in runs])
        self.slots = torch.as_tensor(slots, device=device)
        self.positions = torch.as_tensor(trie.depth[slots], device=device)
        self.tokens = torch.tensor(
            [token for run in runs for token in run.query.tokens[run.start : run.end]], device=device
        )
        alike = defaultdict(list)
        for start, block in zip(range(0, len(slots), BLOCK), _cut(runs, BLOCK), strict=True):
            seen = np.unique(np.concatenate([run.path[: run.end] for run in block]))
            alike[min(BLOCK, len(slots) - start), len(seen) // BLOCK].append((start, block, seen))
        self._bundles = [_Bundle(blocks, device) for blocks in alike.values()]

    def attend(
        self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float | None, window: int | None
    ) -> Tensor:
        """Each tensor is [tokens, heads, size]."""
        self.windows.add(window)
        if layer not in self._cache:
            self._cache[layer] = (
                key.new_empty(self._capacity, *key.shape[1:]),
                value.new_empty(self._capacity, *value.shape[1:]),
            )
        for pool, new in zip(self._cache[layer], (key, value), strict=True):
            pool.index_copy_(0, self.slots, new)
        mixed = query.new_empty(*query.shape[:2], value.shape[2])
        for bundle in self._bundles:
            mixed.index_copy_(0, bundle.rows, bundle.attend(query, self._cache[layer], scale, window))
        return mixed


def _attention(module: Any, query: Tensor, key: Tensor, value: Tensor, mask: None, **extra: Any) -> tuple[Tensor, None]:
    if any(extra.get(feature) is not None for feature in ("softcap", "s_aux", "position_bias")):
        raise NotImplementedError("this attention has more to it than a softmax over visible keys")
    row: _Row = extra["packed_row"]
    query, key, value = (tensor[0].transpose(0, 1) for tensor in (query, key, value))
    mixed = row.attend(module.layer_idx, query, key, value, extra.get("scaling"), extra.get("sliding_window"))
    return mixed[None], None


transformers.AttentionInterface.register(ATTENTION, _attention)


class PackedPasses:
    """Needs a network whose attention is set to ATTENTION."""

    def __init__(self, network: Any, capacity: int, batch: int, layer_path: str | None = None) -> None:
        self._network, self._trie, self.batch = network, Trie(capacity), batch
        self.capacity, self.residual = capacity, Residual(network, layer_path)
        self._cache: dict[int, tuple[Tensor, Tensor]] = {}
        self.computed = 0
        self.windows: set[int | None] = set()
        """The sliding windows that the layers have asked for."""

    def next_round(self) -> None:
        self._trie.round += 1

    def logits(self, queries: Sequence[Query]) -> list[Sequence[Tensor]]:
        placed = self._trie.insert(queries)
        if placed is None:
            if len(queries) == 1:
                raise DemeanorError(f"A prompt of {len(queries[0].tokens):,} tokens does not fit in the free memory.")
            return self.logits(queries[: len(queries) // 2]) + self.logits(queries[len(queries) // 2 :])
        runs, computing, wanted = [], set[int](), set[int]()
        for query, (path, filled) in zip(queries, placed, strict=True):
            wanted.update(path[-query.wanted :].tolist())
            # A cached token goes through again if its logits are wanted, since only keys and values are kept.
            for index in range(min(filled, len(path) - query.wanted), filled):
                if path[index] not in computing:
                    runs.append(_Run(path, query, index, index + 1))
                    computing.add(int(path[index]))
            runs.append(_Run(path, query, filled, len(path)))
            computing.update(path[filled:].tolist())
        try:
            rows = self._compute(runs, wanted)
        except BaseException:
            self._trie = Trie(self.capacity)  # it lists tokens that were never computed
            raise
        return [
            [rows[slot] for slot in path[-query.wanted :].tolist()]
            for query, (path, _) in zip(queries, placed, strict=True)
        ]

    def _compute(self, runs: list[_Run], wanted: set[int]) -> dict[int, Tensor]:
        rows: dict[int, Tensor] = {}
        total = sum(run.end - run.start for run in runs)
        passes = -(-total // (self.batch * 3 // 2))
        for part in _cut(runs, -(-total // passes)):
            try:
                rows |= self._forward(part, wanted)
            except RuntimeError as error:
                if not (isinstance(error, torch.OutOfMemoryError) or "memory" in str(error)):
                    raise
                if self.batch == 1:
                    raise DemeanorError("The model ran out of memory. Free some, or choose a smaller model.") from error
            else:
                continue
            self.batch = max(1, min(self.batch, sum(run.end - run.start for run in part)) // 2)
            rows |= self._compute(part, wanted)
        return rows

    def _forward(self, runs: list[_Run], wanted: set[int]) -> dict[int, Tensor]:
        row = _Row(runs, self._trie, self._cache, self._network.device)
        keep = {slot: index for index, slot in enumerate(row.slots.tolist()) if slot in wanted}
        with self.residual.steered([(run.query.steer, run.end - run.start) for run in runs]):
            logits = self._network(
                row.tokens[None],
                position_ids=row.positions[None],
                use_cache=False,
                logits_to_keep=torch.tensor(list(keep.values()) or [0], device=row.slots.device),
                packed_row=row,
            ).logits[0]
        self.computed += len(row.tokens)
        self.windows |= row.windows
        return dict(zip(keep, logits.float().unbind(), strict=False))


def _cut(runs: list[_Run], size: int) -> list[list[_Run]]:
    """The same tokens in the same order, in parts of `size`."""
    parts: list[list[_Run]] = []
    room = 0
    for run in runs:
        start = run.start
        while start < run.end:
            if not room:
                parts.append([])
                room = size
            end = min(run.end, start + room)
            parts[-1].append(_Run(run.path, run.query, start, end))
            room, start = room - (end - start), end
    return parts
