"""A study's steering vectors, for one model: checking them, finding them, and turning them into what it adds."""

from collections.abc import Mapping

import numpy as np

from demeanor.engine.agent import Agent
from demeanor.engine.source import Source
from demeanor.errors import InputError
from demeanor.models.protocol import Floats, Message, Steer, Steerable, stable_hash
from demeanor.personality.conditions import Condition, is_random
from demeanor.personality.traits import TRAITS
from demeanor.personality.vectors import DIFFERENCE, Vector, contexts
from demeanor.store.records import Activations
from demeanor.study.grid import Grid


class Steering:
    """Refuses what cannot be applied to the model, with no weights loaded."""

    def __init__(self, grid: Grid, agent: Agent) -> None:
        self._agent, self._seed = agent, grid.study.seed
        self._names = list(dict.fromkeys(c.vector for c in grid.cast() if c.vector))
        self._own = {name: own.file for name, own in grid.study.steering.vectors.items() if name in self._names}
        self._about = {"model": agent.title, "revision": agent.model.identity.partition("\n")[0].removeprefix("hf@")}
        if not self._names:
            return
        if not isinstance(agent.model, Steerable):
            raise InputError(f"Steering vectors need a model's activations, which {agent.title} cannot give. Use hf/.")
        depth, self._width = agent.model.shape()
        self._layers = grid.study.steering.chosen_layers(depth)
        for name in self._names:
            if own := self._own.get(name):
                self._check_origin(name, own)
                if any(map(is_random, self._names)) and list(own.layers) != self._layers:
                    raise InputError(
                        f"Random vectors are no control for {name!r} at other layers. "
                        f"Set steering.layers = {list(own.layers)}."
                    )
            if (last := max(own.layers if own else self._layers)) >= depth:
                raise InputError(
                    f"Vector {name!r} needs layer {last}, and those of {agent.title} are 0 to {depth - 1}."
                )

    def _check_origin(self, name: str, vector: Vector) -> None:
        settings, revision = self._agent.settings, vector.about.get("revision")
        named = vector.about["model"] in (settings.name, settings.model, settings.title)
        if not (revision == self._about["revision"] if revision else named):
            origin = vector.about["model"] + (f" at revision {revision[:12]}" if revision else "")
            raise InputError(
                f"Vector {name!r} was found on {origin}, so it means nothing to {settings.title} as it is."
            )
        if (widths := {len(x) for x in vector.layers.values()}) != {self._width}:
            raise InputError(f"Vector {name!r} is {max(widths)} wide, and {settings.title} is {self._width}.")

    async def find(self, source: Source) -> dict[str, Vector]:
        """Each at strength 1. Some are missing if buying has stopped."""
        if not self._names or not (plain := await _activations(source, contexts())):
            return {}
        vectors = {}
        for name in self._names:
            if vector := self._own.get(name) or await self._direction(source, name):
                vectors[name] = Vector(
                    vector.layers, {"method": vector.about.get("method", "supplied"), **self._about}
                ).scaled(plain.norms.tolist())
        return vectors

    async def _direction(self, source: Source, name: str) -> Vector | None:
        if name not in TRAITS:
            draw = (np.random.default_rng(stable_hash(self._seed, name, at)) for at in self._layers)
            normal = [random.standard_normal(self._width, np.float32) for random in draw]
            return Vector(dict(zip(self._layers, normal, strict=True)), {"method": "random direction"})
        high, low = [await _activations(source, contexts(name, end)) for end in (True, False)]
        if not (high and low):
            return None
        layers = {at: high.means[at] - low.means[at] for at in self._layers}
        if not all(difference.any() for difference in layers.values()):
            raise InputError(f"High and low {TRAITS[name].lower()} give it the same activations. Check layer_path.")
        return Vector(layers, {"method": DIFFERENCE})

    def steer(self, condition: Condition, vectors: Mapping[str, Vector]) -> Steer | None:
        """The key is the vector's recipe, which unlike its last digits is the same on every machine."""
        if not (name := condition.vector) or not condition.strength:
            return None
        if name in self._own:
            recipe: object = [(at, x.tobytes()) for at, x in self._own[name].layers.items()]
        else:
            recipe = self._layers, (contexts(name) + contexts(name, False) if name in TRAITS else (name, self._seed))
        layers = vectors[name].layers if name in vectors else {}
        key = stable_hash(recipe, contexts(), self._agent.settings.layer_path)
        return Steer(f"{key:016x}@{condition.strength!r}", {at: x * condition.strength for at, x in layers.items()})


async def _activations(source: Source, texts: list[str]) -> Activations | None:
    digest = f"{stable_hash(texts, source.agent.settings.layer_path):016x}"
    if (stored := source.purchases.activations(source.identity, digest)) or source.failure:
        return stored
    assert isinstance(source.agent.model, Steerable)
    seen: list[Floats] = []

    def keep(layers: Floats) -> None:
        seen.append(layers)
        source.meter.advance(1)

    source.meter.stage("steering vectors")
    source.meter.expect(len(texts))
    await source.buy(source.agent.model.activations([(Message("user", text),) for text in texts]), keep)
    if source.failure:
        return None
    found = Activations(np.mean(seen, axis=0), np.median(np.linalg.norm(seen, axis=2), axis=0))
    source.purchases.add_activations(source.identity, digest, found)
    return found
