"""A model as one study uses it."""

from collections.abc import Mapping
from dataclasses import dataclass

from demeanor.errors import InputError
from demeanor.models.protocol import Decoding, Form, Model, Weigher
from demeanor.models.providers import (
    IN_AN_ASK,
    PROVIDERS,
    fixes_temperature,
    open_model,
    reasoning_room,
    refuse_other_settings,
)
from demeanor.models.settings import ModelSettings
from demeanor.study.grid import Grid
from demeanor.study.variant import Variant

DEFAULT_MAX_N = 8


@dataclass(frozen=True)
class Agent:
    settings: ModelSettings
    model: Model

    @property
    def title(self) -> str:
        return self.settings.title

    @property
    def is_local(self) -> bool:
        return self.settings.provider == "hf"

    def decoding(self, form: Form, variant: Variant | None = None) -> Decoding:
        temperature = variant.keys.get("temperature") if variant else None
        return self.settings.decoding(form.tokens + reasoning_room(self.settings), temperature)

    def max_n(self, trials: int) -> int:
        """Trials take four requests or more: with fewer, copies could not be detected."""
        return max(1, min(self.settings.max_n or DEFAULT_MAX_N, trials // 4))


def open_agents(grid: Grid, own_models: Mapping[str, Model]) -> list[Agent]:
    """`own_models` holds the caller's own objects, under the names that they have in the study."""
    agents = [Agent(x, own_models.get(x.name) or open_model(x)) for x in grid.study.resolved_models()]
    for agent in agents:
        if agent.settings.name in own_models:
            refuse_other_settings(agent.settings, IN_AN_ASK)
        if grid.study.method == "expect" and not isinstance(agent.model, Weigher):
            raise InputError(f'method = "expect" needs probabilities, which {agent.title} cannot give. Use "sample".')
        insists = agent.settings.temperature is not None or any("temperature" in v.keys for v in grid.variants.values())
        if (
            insists
            and agent.settings.provider in PROVIDERS
            and not agent.is_local
            and fixes_temperature(agent.settings)
        ):
            raise InputError(f"{agent.title} has no temperature to set, or ignores it. Remove 'temperature'.")
    return agents
