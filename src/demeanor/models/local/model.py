"""`hf/` models."""

import asyncio
import gc
import threading
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeVar

import torch

from demeanor.errors import InputError
from demeanor.models.local import hardware
from demeanor.models.local.checkpoint import Checkpoint
from demeanor.models.local.choice import choose_passes
from demeanor.models.local.passes import Passes, Query
from demeanor.models.local.residual import Residual
from demeanor.models.local.search import Draws, Mass, Search, Share, Splitter, Step
from demeanor.models.protocol import Answer, Ask, Floats, Message, Odds, Steer
from demeanor.models.settings import ModelSettings

Item = TypeVar("Item")


class LocalModel:
    """Weights load when the first reply is missing, so a run that only replays never loads them."""

    def __init__(self, settings: ModelSettings) -> None:
        self.settings, self.checkpoint = settings, Checkpoint(settings)
        self._skeleton = hardware.skeleton(self.checkpoint.config)
        # With the messages, this frame is the rendered prompt.
        (frame,) = self.checkpoint.render([[Message("user", "{message}")]])
        self.identity = f"hf@{self.checkpoint.revision}\n{frame}"
        self.passes: Passes | None = None
        self._ends: set[int] = set()
        self._proven: set[Steer] = set()
        self._cancelled = threading.Event()

    @cached_property
    def device(self) -> torch.device:
        return hardware.choose_device(self.settings.device)

    @cached_property
    def size(self) -> hardware.Size:
        return hardware.measure(self._skeleton, self.device)

    def shape(self) -> tuple[int, int]:
        layers = Residual(self._skeleton, self.settings.layer_path).layers
        return len(layers), self.checkpoint.config.get_text_config().hidden_size

    async def activations(self, conversations: Sequence[tuple[Message, ...]]) -> AsyncIterator[Floats]:
        def read(passes: Passes) -> Iterator[Floats]:
            for tokens in self.checkpoint.encode(self.checkpoint.render(conversations)):
                with passes.residual.recorded() as seen:
                    passes.logits([Query(tuple(tokens), 1)])
                yield torch.stack(list(seen.values())).numpy()

        async for layers in self._in_thread(read):
            yield layers

    async def sample(self, asks: Sequence[Ask]) -> AsyncIterator[Answer]:
        precision = "float32" if self.device.type == "cpu" else "bfloat16"
        served_by = f"revision {self.checkpoint.revision[:12]} in {precision} on {self.device.type}"
        async for step in self._steps(asks, Draws()):
            for ask, reply, seeds in step.ended:
                for seed in seeds:  # one answer each, since these draws are independent however alike they are
                    yield Answer(ask, {seed: reply}, served_by=served_by)

    async def weigh(self, asks: Sequence[Ask]) -> AsyncIterator[Odds]:
        masses: dict[int, dict[str | None, float]] = defaultdict(lambda: defaultdict(float))
        async for step in self._steps(asks, Mass()):
            for ask, reply, mass in step.ended:
                masses[id(ask)][ask.form.read(reply.text, reply.finish == "length") if ask.form else reply.text] += mass
            for ask in step.finished:
                found = masses.pop(id(ask), {})
                readings = {reading: mass for reading, mass in found.items() if reading is not None}
                yield Odds(ask, readings, max(0.0, 1 - sum(found.values())))

    async def aclose(self) -> None:
        self.passes = None
        gc.collect()
        torch.cuda.empty_cache()

    def use(self, network: Any) -> None:
        """Takes a prepared network in place of the checkpoint's weights."""
        ends = network.generation_config.eos_token_id
        self._ends = {*(ends if isinstance(ends, list) else [ends]), self.checkpoint.tokenizer.eos_token_id}
        for module in network.modules():
            if isinstance(module, torch.nn.ModuleList):
                for layer in module:
                    layer.register_forward_pre_hook(self._stop_if_cancelled)
        with torch.inference_mode():
            self.passes = choose_passes(network, self.settings.layer_path)

    def _stop_if_cancelled(self, *_: object) -> None:
        """A pass can take many seconds, and Ctrl-C should not wait for it."""
        if self._cancelled.is_set():
            raise asyncio.CancelledError

    def load(self) -> Passes:
        if self.passes is None:
            hardware.check_fits(self.size, self.device)
            self.use(hardware.load_network(self.checkpoint.download(), self.device))
        assert self.passes is not None
        return self.passes

    def _steps(self, asks: Sequence[Ask], splitter: Splitter[Share]) -> AsyncIterator[Step[Share]]:
        def search(passes: Passes) -> Iterator[Step[Share]]:
            self._prove(passes, {ask.steer for ask in asks if ask.steer} - self._proven)
            yield from Search(self.checkpoint, passes, self._ends, splitter).steps(asks)

        return self._in_thread(search)

    def _prove(self, passes: Passes, steers: set[Steer]) -> None:
        """A hook on the wrong module, or a vector lost in rounding, would pass for a trait that has no effect."""
        if steers:
            (plain,), *steered = passes.logits([Query((1, 2, 3), 1, steer) for steer in (None, *steers)])
            if any((rows[0] - plain).norm() <= 1e-5 * plain.norm() for rows in steered):
                raise InputError("A steering vector leaves its logits as they were. Check the strength and layer_path.")
            self._proven |= steers

    async def _in_thread(self, work: Callable[[Passes], Iterator[Item]]) -> AsyncIterator[Item]:
        """So that hosted models in the same study keep going."""
        self._cancelled.clear()
        try:
            loop = asyncio.get_running_loop()
            items = work(await loop.run_in_executor(hardware.TORCH_THREAD, self.load))
            advance = torch.inference_mode()(lambda: next(items, None))
            while (item := await loop.run_in_executor(hardware.TORCH_THREAD, advance)) is not None:
                yield item
        except asyncio.CancelledError:
            self._cancelled.set()
            raise
