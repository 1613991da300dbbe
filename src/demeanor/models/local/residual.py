"""Reading a network's residual stream, and adding to it, through hooks that never outlive their `with` block."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor, nn

from demeanor.errors import InputError
from demeanor.models.protocol import Steer


class Residual:
    """The stream between a network's layers. `path` names their list, where it cannot be told by its length."""

    def __init__(self, network: Any, path: str | None = None) -> None:
        self._network, self._path = network, path

    @cached_property
    def layers(self) -> nn.ModuleList:
        lists = {name: x for name, x in self._network.named_modules() if isinstance(x, nn.ModuleList)}
        depth = getattr(self._network.config.get_text_config(), "num_hidden_layers", None)
        found = [x for name, x in lists.items() if (name == self._path if self._path else len(x) == depth)]
        if len(found) != 1:
            outermost = [name for name in lists if not any(part.isdigit() for part in name.split("."))]
            raise InputError(
                f"The model's layers cannot be found{f' at {self._path!r}' if self._path else ''}. "
                f"Name their list with the setting layer_path, as one of: {', '.join(outermost)}."
            )
        return found[0]

    @contextmanager
    def steered(self, spans: Sequence[tuple[Steer | None, int]]) -> Iterator[None]:
        """For one pass over one row, which is made of `spans`: each a vector, and how many tokens take it."""
        steers = {steer: row for row, steer in enumerate(dict.fromkeys(steer for steer, _ in spans))}
        tables: dict[int, Tensor] = {}
        for steer, row in steers.items():
            for layer, offset in steer.offsets.items() if steer else ():
                tables.setdefault(layer, torch.zeros(len(steers), len(offset)))[row] = torch.tensor(offset)
        rows = torch.tensor([steers[steer] for steer, count in spans for _ in range(count)])

        def add(table: Tensor, hidden: Tensor) -> Tensor:
            return hidden + table.to(hidden)[rows.to(hidden.device)]

        with self._hooked({layer: partial(add, table) for layer, table in tables.items()}):
            yield

    @contextmanager
    def recorded(self) -> Iterator[dict[int, Tensor]]:
        """Each layer's output at the last token that went through."""
        seen: dict[int, Tensor] = {}

        def keep(layer: int, hidden: Tensor) -> Tensor:
            seen[layer] = hidden[0, -1].to("cpu", torch.float32, copy=True)
            return hidden

        with self._hooked({layer: partial(keep, layer) for layer in range(len(self.layers))}):
            yield seen

    @contextmanager
    def _hooked(self, changes: Mapping[int, Callable[[Tensor], Tensor]]) -> Iterator[None]:
        def hook(change: Callable[[Tensor], Tensor], module: nn.Module, inputs: object, output: Any) -> Any:
            return (change(output[0]), *output[1:]) if isinstance(output, tuple) else change(output)

        with ExitStack() as hooks:
            for layer, change in changes.items():
                hooks.enter_context(self.layers[layer].register_forward_hook(partial(hook, change)))
            yield
