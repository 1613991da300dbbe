"""One model's study: the questionnaire, the personas made from it, and the games."""

from collections.abc import Callable, Mapping
from statistics import fmean

from demeanor.engine.agent import Agent
from demeanor.engine.drawing import CopiesFound, Drawer
from demeanor.engine.players import DrawingPlayer, Prompter, WeighingPlayer, scripted
from demeanor.engine.progress import Progress
from demeanor.engine.rounds import Player, Table
from demeanor.engine.source import Source
from demeanor.engine.steering import Steering
from demeanor.engine.survey import OWN, check_comprehension, take_survey, under_personas
from demeanor.errors import DemeanorError
from demeanor.models.providers import PROVIDERS
from demeanor.personality.traits import Profile
from demeanor.personality.vectors import Vector
from demeanor.store.records import Conduct, Match, Persona, Record
from demeanor.study.grid import Grid
from demeanor.study.schema import Study


async def run_experiments(grid: Grid, source: Source, progress: Progress) -> Record:
    """Always returns what there is. Why it stopped early, if it did, is in `source.failure`."""
    title = source.agent.title
    while True:
        record, drawer = Record(title, source.identity), Drawer(source, grid.study.seed)
        try:
            await _fill(record, grid, source, drawer, progress)
        except CopiesFound:
            if not source.failure:
                progress.say(f"{title}: the choices of one request are too alike. Starting again with one a request.")
                source.replayed = 0
            if source.purchases.void_shared_requests(source.identity):
                continue
            source.failure = source.failure or DemeanorError("It answers with copies even when max_n is 1.")
        except DemeanorError as error:
            source.failure = source.failure or error
        temperature = (
            source.agent.settings.decoding(1, grid.first.keys.get("temperature")).temperature
            if drawer.used_temperature
            else None
        )
        record.conduct = Conduct(
            not source.failure,
            not source.agent.is_local,
            temperature,
            drawer.agreement.correlation,
            _notes(source, drawer),
        )
        return record


async def _fill(record: Record, grid: Grid, source: Source, drawer: Drawer, progress: Progress) -> None:
    study, agent = grid.study, source.agent
    source.meter.stage("questionnaire")
    record.ratings = await take_survey(grid, agent, drawer, OWN, study.survey.repeats)
    if measured := own_profile(record):
        progress.traits(record.title, measured)
    elif record.ratings and (grid.traits_to_measure() or not study.conditions):
        raise DemeanorError(
            f"No questionnaire was readable. {drawer.diagnosis()}\n"
            "To skip it, set survey.repeats = 0 and give profile.E, .A, .C, .N and .O."
        )
    steering = Steering(grid, agent)
    record.vectors = await steering.find(source)
    record.personas = make_personas(grid, agent, measured, record.vectors)
    prompter = Prompter(grid, agent, record.personas)
    if study.method == "expect":
        record.matches = await make_table(study, WeighingPlayer(source, prompter)).expect(cells(grid), study.trials)
    else:
        table = make_table(study, DrawingPlayer(source, drawer, prompter, streams(study), study.trials))
        record.matches = await table.sample(cells(grid), study.trials)
    source.meter.stage("questionnaire under each persona")
    respondents = under_personas(grid, record.personas)
    record.ratings += await take_survey(grid, agent, drawer, respondents, study.survey.under_personas)
    source.meter.stage("comprehension")
    record.checks = await check_comprehension(grid, agent, drawer, record.personas)


def own_profile(record: Record) -> Profile:
    scored = [rating.scores for rating in record.ratings if rating.scores and not rating.condition]
    return {trait: fmean(scores[trait] for scores in scored) for trait in scored[0]} if scored else {}


def make_personas(grid: Grid, agent: Agent, measured: Profile, vectors: Mapping[str, Vector]) -> list[Persona]:
    own, steering = {**measured, **grid.study.profile.scores()}, Steering(grid, agent)
    return [
        Persona(
            variant.name,
            condition.name,
            condition.profile(own) or {},
            variant.persona(condition, own),
            condition.vector,
            condition.strength,
            steering.steer(condition, vectors),
        )
        for variant in grid.variants.values()
        for condition in variant.conditions
    ]


def cells(grid: Grid) -> list[Match]:
    """A game not yet begun, for each cell of one model's grid."""
    return [
        Match(variant.name, condition.name, opponent, None, 1)
        for variant in grid.variants.values()
        for condition in variant.conditions
        for opponent in grid.study.opponents
    ]


def streams(study: Study) -> Callable[[Match], str]:
    """A paired trial is one agent meeting every opponent, so all its games draw from one stream."""
    return (lambda _: "play") if study.paired else (lambda match: f"play/{match.opponent}")


def make_table(study: Study, agent: Player) -> Table:
    return Table(agent, scripted, study.game.rounds, study.seed, streams(study))


def _notes(source: Source, drawer: Drawer) -> tuple[str, ...]:
    """Where the run differs from what the study would lead one to assume."""
    provider = PROVIDERS.get(source.agent.settings.provider)
    notes = [provider.caveat] if provider and provider.caveat else []
    if not drawer.used_temperature:
        notes.append("It takes no temperature, so its own default was used in place of 0.7.")
    if source.purchases.gives_copies(source.identity):
        notes.append(
            "The choices of one request were not independent. They were voided, and drawn again one a request."
        )
    if drawer.cut_off_at:
        notes.append(
            f"The cap of {drawer.cut_off_at} tokens cut some replies off before their answer. "
            "Raise max_tokens to give them more room."
        )
    return tuple(notes)
