"""Trait vectors: a direction in a model's residual stream, after Ong et al. (arXiv 2503.12722)."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from demeanor.personality.persona import data

CONTEXTS = "personality/data/contexts.toml"
DIFFERENCE = "difference of mean activations between high and low descriptions, at the last token of neutral contexts"


def contexts(trait: str | None = None, high: bool = True) -> list[str]:
    """The neutral contexts, each after a description of one end of the trait if one is given."""
    written = data(CONTEXTS)
    if not trait:
        return list(written["contexts"])
    return [
        f"{pair[not high]}\n\n{text}" for text, pair in zip(written["contexts"], cycle(written["descriptions"][trait]))
    ]


@dataclass(frozen=True, eq=False)
class Vector:
    layers: Mapping[int, NDArray[np.float32]]
    """What to add after each layer, counted from 0."""
    about: Mapping[str, str]
    """Its `model`, that model's `revision`, and the `method` that found it."""

    def scaled(self, norms: Sequence[float]) -> "Vector":
        """At each layer's typical norm, which is what strength 1 means."""
        return Vector({at: x * np.float32(norms[at] / np.linalg.norm(x)) for at, x in self.layers.items()}, self.about)

    def to_safetensors(self) -> bytes:
        tensors = {f"layer.{at}": np.ascontiguousarray(x) for at, x in self.layers.items()}
        return safetensors.numpy.save(tensors, {**self.about, "layers": json.dumps(list(self.layers))})

    @classmethod
    def from_safetensors(cls, content: bytes) -> Self:
        """Raises ValueError."""
        try:
            tensors = safetensors.numpy.load(content)
        except (safetensors.SafetensorError, KeyError, TypeError) as error:
            raise ValueError(f"it is not a safetensors file of float16, float32 or float64 ({error})") from None
        layers = {}
        for name, tensor in tensors.items():
            if not (match := re.fullmatch(r"layer\.(0|[1-9]\d{0,5})", name)) or tensor.ndim != 1:
                raise ValueError(f"its tensor {name!r} should have one dimension, and a name such as 'layer.12'")
            layers[int(match[1])] = tensor.astype(np.float32)
        if not layers or not all(0 < np.linalg.norm(x) < np.inf for x in layers.values()):
            raise ValueError("it needs a tensor, and each must be finite and not all zero")
        # The library reads metadata only from a path. It is in the JSON header, whose length comes first.
        about = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")]).get("__metadata__") or {}
        if "model" not in about:
            raise ValueError('its metadata should name its model, as in {"model": "hf/OWNER/NAME"}')
        return cls(dict(sorted(layers.items())), about)
