"""What a count of prompts comes to in requests, tokens and dollars, or in time on this machine."""

from dataclasses import dataclass
from itertools import pairwise
from math import ceil
from typing import NamedTuple

from demeanor.engine.agent import Agent
from demeanor.models.hosted.model import HostedModel
from demeanor.models.protocol import Usage
from demeanor.models.providers import is_classic, reasoning_room
from demeanor.store.records import Prompt

REASKED = 1.1
"""The high end allows for a tenth of the replies being asked again."""


class Load(NamedTuple):
    """`prompts` prompts like this one, each wanted `draws` times."""

    prompt: Prompt
    prompts: int
    draws: int
    trials: int
    shared: int = 0
    """Bytes that those prompts have in common."""

    @property
    def size(self) -> int:
        return sum(len(message.content.encode()) for message in self.prompt.messages)

    @property
    def reply_tokens(self) -> int:
        form = self.prompt.form
        return 3 if form.tokens <= 64 else form.tokens // 4


@dataclass(frozen=True)
class Forecast:
    """Each figure is a (low, high) range for what is still missing. What does not apply, or is unknown, is None."""

    model: str
    requests: tuple[int, int] | None = None
    input_tokens: tuple[int, int] | None = None
    output_tokens: tuple[int, int] | None = None
    cost: tuple[float, float] | None = None
    seconds: tuple[float, float] | None = None
    download_bytes: int = 0


def price(agent: Agent, low: list[Load], high: list[Load]) -> Forecast:
    if agent.is_local and (plan := _on_this_machine(agent, low, high)):
        return plan
    ends = (_bill(agent, low, worst=False), _bill(agent, high, worst=True))
    (few, least), (many, most) = ends
    cost = (0.0, 0.0) if agent.is_local else None
    if isinstance(agent.model, HostedModel) and (rates := agent.model.rates(agent.settings.service_tier)):
        cost = (rates.cost(least), rates.ceiling(most))
    return Forecast(agent.title, (few, many), (least.input, most.input), (least.output, most.output), cost)


def _bill(agent: Agent, loads: list[Load], worst: bool) -> tuple[int, Usage]:
    """At worst a server that is not known to take `n` does not, and hidden reasoning runs to the cap."""
    settings, requests, read, written = agent.settings, 0, 0.0, 0.0
    limit = agent.model.max_n if isinstance(agent.model, HostedModel) else 1
    if worst and not (is_classic(settings) or settings.provider == "vllm"):
        limit = 1
    reasons = reasoning_room(settings) > 240 and settings.reasoning_effort != "minimal"
    for load in loads:
        n = min(limit, agent.max_n(load.trials))
        sent = load.prompts * ceil(load.draws / n)
        cap = load.prompt.decoding.max_tokens
        reply = min(cap, cap if reasons else 2 * load.reply_tokens + 32) if worst else load.reply_tokens * 2 // 3
        requests += sent
        read += sent * load.size / (3.3 if worst else 5)
        written += load.prompts * load.draws * reply
    margin = REASKED if worst else 1
    return ceil(requests * margin), Usage(ceil(read * margin), ceil(written * margin))


def _on_this_machine(agent: Agent, low: list[Load], high: list[Load]) -> Forecast | None:
    """From the model's size and a moment's timing of this machine."""
    from demeanor.models.local.hardware import check_fits, matmul_rate
    from demeanor.models.local.model import LocalModel

    if not isinstance(model := agent.model, LocalModel):
        return None
    if not high:
        return Forecast(agent.title)
    check_fits(model.size, model.device)
    per_token = 2 * model.size.parameters / matmul_rate(model.device)

    def seconds(loads: list[Load], efficiency: float) -> float:
        # A long reply takes many small passes, and each has to read all the weights however few its tokens.
        replies = sum(load.prompts * load.reply_tokens * (load.draws + 8) for load in loads if load.reply_tokens > 3)
        return (_unshared_bytes(loads) / 4 + replies) * per_token / efficiency

    return Forecast(
        agent.title,
        seconds=(seconds(low, 0.9), seconds(high, 0.5)),
        download_bytes=model.checkpoint.bytes_to_download,
    )


def _unshared_bytes(loads: list[Load]) -> int:
    """A local model reads a prefix once for each steering vector."""
    from demeanor.models.local.passes import shared_length

    orders = sorted(load.prompt.ask().order for load in loads)
    texts = [(vector + "".join(message.content for message in messages)).encode() for vector, messages in orders]
    first = sum(len(text) - shared_length(before, text) for before, text in pairwise([b"", *texts]))
    return first + sum((load.prompts - 1) * (load.size - load.shared) for load in loads)
