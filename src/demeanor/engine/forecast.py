"""What a study will take, worked out by playing it with no model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

from demeanor.engine.agent import Agent
from demeanor.engine.experiments import cells, make_personas, make_table, run_experiments, streams
from demeanor.engine.forms import MoveForm, RatingsForm
from demeanor.engine.progress import Meter, Progress
from demeanor.engine.rounds import Choice
from demeanor.engine.source import Source
from demeanor.errors import DemeanorError
from demeanor.games.prompt import move_prompt
from demeanor.models.hosted.model import HostedModel
from demeanor.models.protocol import Form, Usage
from demeanor.models.providers import is_classic, reasoning_room
from demeanor.personality.inventory import bfi44
from demeanor.personality.traits import TRAITS
from demeanor.store.purchases import Purchases
from demeanor.store.records import Match, Record
from demeanor.study.schema import Study

REASKED = 1.1
"""The high end allows for a tenth of the replies being asked again."""
QUESTIONNAIRE_TOKENS = 240


class Load(NamedTuple):
    """`prompts` prompts of this length, each wanted this many times."""

    prompts: int
    draws: int
    characters: int
    new_characters: int
    """Those that no prompt before it shares."""
    reply_tokens: int
    form: Form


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


async def forecast(study: Study, agent: Agent, purchases: Purchases) -> Forecast:
    """The low end is an agent that always cooperates. The high end is a coin, which reaches the most prompts."""
    source = Source(agent, purchases, Meter(Progress(), agent.title))
    source.failure = DemeanorError("only looking")
    so_far = await run_experiments(study, source, Progress())
    low, high = await _loads(study, so_far, 1.0), await _loads(study, so_far, 0.5)
    if agent.is_local:
        return _local(agent, low, high)
    ends = (_bill(study, agent, low, worst=False), _bill(study, agent, high, worst=True))
    (few, least), (many, most) = ends
    cost = None
    if isinstance(agent.model, HostedModel) and (rates := agent.model.rates(agent.settings.service_tier)):
        cost = (rates.cost(least), rates.ceiling(most))
    return Forecast(agent.title, (few, many), (least.input, most.input), (least.output, most.output), cost)


async def _loads(study: Study, so_far: Record, cooperates: float) -> list[Load]:
    game, stream, inventory = study.rules(), streams(study), bfi44()
    personas = {persona.condition: persona.text for persona in make_personas(study, dict.fromkeys(TRAITS, 4.0))}
    loads = []
    if unanswered := study.survey.repeats - sum(bool(rating.scores) for rating in so_far.ratings):
        size = len(inventory.prompt())
        loads.append(Load(1, unanswered, size, size, QUESTIONNAIRE_TOKENS, RatingsForm(inventory)))

    async def count(games: Sequence[Match]) -> list[Choice]:
        history = games[0].moves, games[0].opponent_moves
        slots = {(g.condition, g.moves, g.opponent_moves, g.trial, stream(g)) for g in games}
        draws = Counter(slot[:3] for slot in slots)
        for (condition, wanted), prompts in Counter((key[0], n) for key, n in draws.items()).items():
            size = len(move_prompt(game, personas[condition], *history))
            new = min(size - len(move_prompt(game, personas[condition], "", "")), 700) + 60 if history[0] else size
            loads.append(Load(prompts, wanted, size, new, 3, MoveForm(game.labels)))
        return [Choice(cooperates)] * len(games)

    table = make_table(study, count)
    # Personas can still change while questionnaires are missing, and then no stored game is of use.
    if so_far.matches and not (unanswered and study.traits_to_measure()):
        await (table.expect(so_far.matches, study.trials) if study.method == "expect" else table.play(so_far.matches))
    else:
        await (table.expect if study.method == "expect" else table.sample)(cells(study), study.trials)
    return loads


def _bill(study: Study, agent: Agent, loads: list[Load], worst: bool) -> tuple[int, Usage]:
    """At worst a server that is not known to take `n` does not, and hidden reasoning runs to the cap."""
    settings, requests, read, written = agent.settings, 0, 0.0, 0.0
    limit = agent.model.max_n if isinstance(agent.model, HostedModel) else 1
    if worst and not (is_classic(settings) or settings.provider == "vllm"):
        limit = 1
    reasons = reasoning_room(settings) > 240 and settings.reasoning_effort != "minimal"
    for load in loads:
        n = min(limit, agent.max_n(study.trials if isinstance(load.form, MoveForm) else study.survey.repeats))
        sent = load.prompts * ceil(load.draws / n)
        cap = agent.decoding(load.form).max_tokens
        reply = min(cap, cap if reasons else 2 * load.reply_tokens + 32) if worst else load.reply_tokens * 2 // 3
        requests += sent
        read += sent * load.characters / (3.3 if worst else 5)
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
        replies = sum(load.reply_tokens * (load.draws + 8) for load in loads if isinstance(load.form, RatingsForm))
        return (sum(load.prompts * load.new_characters / 4 for load in loads) + replies) * per_token / efficiency

    return Forecast(
        agent.title,
        seconds=(seconds(low, 0.9), seconds(high, 0.5)),
        download_bytes=model.checkpoint.bytes_to_download(),
    )
