"""Choosing, when a model loads, the fastest passes that match its plain ones."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor

from demeanor.models.local.hardware import free_memory
from demeanor.models.local.packed import ATTENTION, PackedPasses
from demeanor.models.local.passes import Passes, PlainPasses, Query

# Two calls, so that the second must read the cache. The sequences fork, and a later one rejoins the first branch.
_STEM = tuple(range(11, 23))
_TRIAL = (
    [Query((*_STEM, 31, 32, 33), 2), Query((*_STEM[:5], 41, 42, 43), 1)],
    [Query((*_STEM, 31, 32, 33, 51, 52), 2)],
)


def choose_passes(network: Any, layer_path: str | None = None) -> Passes:
    on_cpu = network.device.type == "cpu"
    tolerance = 1e-4 if on_cpu else 5e-2
    batch = 512 if on_cpu else 8192 if network.device.type == "cuda" else 1024
    capacity = _capacity(network, most=12_288 if on_cpu else 32 * batch)
    reference = _trial(PlainPasses(network, 0))

    def agrees(passes: Passes) -> bool:
        with suppress(Exception):  # an architecture can be unsuited in any number of ways
            return bool((_trial(passes) - reference).norm() < tolerance * reference.norm())
        return False

    config, usual = network.config.get_text_config(), network.config._attn_implementation
    if _attends_by_position_alone(config):
        network.set_attn_implementation(ATTENTION)
        packed = PackedPasses(network, 64, batch)
        # The trial is shorter than a window, so check that the layers hand theirs over.
        if agrees(packed) and bool(_window(config)) == any(packed.windows):
            return PackedPasses(network, capacity, batch, layer_path)
        network.set_attn_implementation(usual)
    return PlainPasses(network, capacity if agrees(PlainPasses(network, capacity)) else 0, layer_path)


def _trial(passes: Passes) -> Tensor:
    rows: list[Sequence[Tensor]] = [rows for queries in _TRIAL for rows in passes.logits(queries)]
    logits = torch.stack([row for group in rows for row in group])
    return logits - logits.mean(dim=1, keepdim=True)


def _attends_by_position_alone(config: Any) -> bool:
    """Rules out what a short trial cannot show: chunked or recurrent layers, and rotations that follow the length."""
    layers = set(getattr(config, "layer_types", None) or ())
    rope = str(getattr(config, "rope_parameters", ""))
    return layers <= {"full_attention", "sliding_attention"} and "dynamic" not in rope and "longrope" not in rope


def _window(config: Any) -> int | None:
    layers = getattr(config, "layer_types", None) or ["sliding_attention"]
    return getattr(config, "sliding_window", None) if "sliding_attention" in layers else None


def _capacity(network: Any, most: int) -> int:
    """Tokens to cache: what a third of the free memory holds, up to `most`."""
    config = network.config.get_text_config()
    heads = getattr(config, "num_attention_heads", 1)
    head_size = getattr(config, "head_dim", None) or config.hidden_size // heads
    width = (getattr(config, "num_key_value_heads", None) or heads) * head_size
    per_token = 2 * config.num_hidden_layers * width * (4 if network.device.type == "cpu" else 2)
    return int(min(most, free_memory(network.device) // 3 // per_token))
