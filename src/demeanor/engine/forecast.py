"""What a study will take, worked out by playing it with no model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

from demeanor.engine.agent import Agent
from demeanor.engine.experiments import cells, make_personas, make_table, own_profile, run_experiments, streams
from demeanor.engine.players import Prompter
from demeanor.engine.progress import Meter, Progress
from demeanor.engine.rounds import Choice
from demeanor.engine.source import Source
from demeanor.engine.survey import OWN, pages, quiz, under_personas
from demeanor.errors import DemeanorError
from demeanor.models.hosted.model import HostedModel
from demeanor.models.protocol import Usage
from demeanor.models.providers import is_classic, reasoning_room
from demeanor.personality.traits import TRAITS
from demeanor.store.purchases import Purchases
from demeanor.store.records import Match, Persona, Prompt, Record
from demeanor.study.grid import Grid

REASKED = 1.1
"""The high end allows for a tenth of the replies being asked again."""


class Load(NamedTuple):
    """`prompts` prompts like this one, each wanted `draws` times."""

    prompt: Prompt
    prompts: int
    draws: int
    trials: int
    shared: int = 0
    """Bytes that earlier prompts have too."""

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


async def replay(grid: Grid, agent: Agent, purchases: Purchases) -> tuple[Record, list[Persona]]:
    """As much of the study as is stored, and its personas. A trait that is not measured yet stands at 3."""
    source = Source(agent, purchases, Meter(Progress(), agent.title))
    source.failure = DemeanorError("only looking")
    record = await run_experiments(grid, source, Progress())
    return record, make_personas(grid, agent, {**dict.fromkeys(TRAITS, 3.0), **own_profile(record)}, {})


async def first_prompts(grid: Grid, agent: Agent, purchases: Purchases) -> dict[str, Prompt]:
    """By title: the questionnaire, and each persona's first round and one second round."""
    record, personas = await replay(grid, agent, purchases)
    shown = {}
    if page := next(pages(grid, agent, OWN, grid.study.survey.repeats), None):
        shown["questionnaire"] = page[2]
    unsure = grid.traits_to_measure() and sum(bool(r.scores) for r in record.ratings) < grid.study.survey.repeats
    prompter = Prompter(grid, agent, personas)
    for variant, condition, scores, *_ in personas:
        note = " (scores that are still to be measured will change)" if unsure and scores else ""
        for number, history in enumerate([("", ""), ("C", "D")][: prompter.rounds], 1):
            shown[f"{variant}, {condition}, round {number}{note}"] = prompter.prompt(variant, condition, *history)
    return shown


async def forecast(grid: Grid, agent: Agent, purchases: Purchases) -> Forecast:
    """The low end is an agent that always cooperates. The high end is a coin, which reaches the most prompts."""
    so_far, personas = await replay(grid, agent, purchases)
    if grid.traits_to_measure() and not all(rating.scores for rating in so_far.ratings if not rating.condition):
        so_far = Record(so_far.title, so_far.identity, so_far.ratings)  # personas can still change
    apart = _apart_from_play(grid, agent, so_far, personas)
    prompter = Prompter(grid, agent, personas)
    low, high = [apart + await _play(grid, prompter, so_far, cooperates) for cooperates in (1.0, 0.5)]
    if agent.is_local:
        return _local(agent, low, high)
    ends = (_bill(agent, low, worst=False), _bill(agent, high, worst=True))
    (few, least), (many, most) = ends
    cost = None
    if isinstance(agent.model, HostedModel) and (rates := agent.model.rates(agent.settings.service_tier)):
        cost = (rates.cost(least), rates.ceiling(most))
    return Forecast(agent.title, (few, many), (least.input, most.input), (least.output, most.output), cost)


def _apart_from_play(grid: Grid, agent: Agent, so_far: Record, personas: list[Persona]) -> list[Load]:
    survey, rated = grid.study.survey, {rating[:2] for rating in so_far.ratings if rating.scores}
    checked = {check[:4] for check in so_far.checks if check.draw}
    turns = [
        (prompt, repeats)
        for respondents, repeats in ((OWN, survey.repeats), (under_personas(grid, personas), survey.under_personas))
        for condition, _, prompt, slot in pages(grid, agent, respondents, repeats)
        if (condition, slot.trial) not in rated
    ] + [
        (prompt, grid.study.comprehension)
        for persona, question, prompt, slot in quiz(grid, agent, personas)
        if (*persona[:2], question.topic, slot.trial) not in checked
    ]
    return [Load(prompt, 1, draws, trials) for (prompt, trials), draws in Counter(turns).items()]


async def _play(grid: Grid, prompter: Prompter, so_far: Record, cooperates: float) -> list[Load]:
    study, stream, loads = grid.study, streams(grid.study), []

    async def count(games: Sequence[Match]) -> list[Choice]:
        history = games[0].moves, games[0].opponent_moves
        slots = {(g.variant, g.condition, g.moves, g.opponent_moves, g.trial, stream(g)) for g in games}
        draws = Counter(slot[:4] for slot in slots)
        for (agent, wanted), prompts in Counter((key[:2], n) for key, n in draws.items()).items():
            load, first = (
                Load(prompter.prompt(*agent, *x), prompts, wanted, study.trials) for x in (history, ("", ""))
            )
            shared = max(first.size, load.size - 700) - 60 if history[0] else 0
            loads.append(load._replace(shared=shared))
        return [Choice(cooperates)] * len(games)

    table = make_table(study, count)
    if study.method == "expect":
        await table.expect(so_far.matches or cells(grid), study.trials)
    else:
        await (table.play(so_far.matches) if so_far.matches else table.sample(cells(grid), study.trials))
    return loads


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


def _local(agent: Agent, low: list[Load], high: list[Load]) -> Forecast:
    """From the model's size and a moment's timing of this machine."""
    from demeanor.models.local.hardware import check_fits, matmul_rate
    from demeanor.models.local.model import LocalModel

    model = agent.model
    assert isinstance(model, LocalModel)
    if not high:
        return Forecast(agent.title)
    check_fits(model.size, model.device)
    per_token = 2 * model.size.parameters / matmul_rate(model.device)

    def seconds(loads: list[Load], efficiency: float) -> float:
        # A long reply takes many small passes, and each has to read all the weights however few its tokens.
        replies = sum(load.prompts * load.reply_tokens * (load.draws + 8) for load in loads if load.reply_tokens > 3)
        return (sum(load.prompts * (load.size - load.shared) / 4 for load in loads) + replies) * per_token / efficiency

    return Forecast(
        agent.title,
        seconds=(seconds(low, 0.9), seconds(high, 0.5)),
        download_bytes=model.checkpoint.bytes_to_download(),
    )
