"""One model's study: the questionnaire, the personas made from it, and the games."""

from collections.abc import Callable
from statistics import fmean

from demeanor.engine.drawing import CopiesFound, Drawer
from demeanor.engine.forms import RatingsForm
from demeanor.engine.players import DrawingPlayer, Prompter, WeighingPlayer, scripted
from demeanor.engine.progress import Progress
from demeanor.engine.rounds import Player, Table
from demeanor.engine.source import Source
from demeanor.errors import DemeanorError
from demeanor.models.protocol import Message
from demeanor.models.providers import PROVIDERS
from demeanor.personality.conditions import CONDITIONS
from demeanor.personality.inventory import bfi44
from demeanor.personality.persona import persona_text
from demeanor.personality.traits import TRAITS, Profile
from demeanor.store.records import Conduct, Match, Persona, Rating, Record, Slot
from demeanor.study.schema import VARIANT, Study


async def run_experiments(study: Study, source: Source, progress: Progress) -> Record:
    """Always returns what there is. Why it stopped early, if it did, is in `source.failure`."""
    title = source.agent.title
    while True:
        record, drawer = Record(title, source.identity), Drawer(source, study.seed)
        try:
            await _fill(record, study, source, drawer, progress)
        except CopiesFound:
            if not source.failure:
                progress.say(f"{title}: the choices of one request are too alike. Starting again with one a request.")
                source.replayed = 0
            if source.purchases.void_shared_requests(source.identity):
                continue
            source.failure = source.failure or DemeanorError("It answers with copies even when max_n is 1.")
        except DemeanorError as error:
            source.failure = source.failure or error
        temperature = source.agent.settings.decoding(1).temperature if drawer.used_temperature else None
        record.conduct = Conduct(
            not source.failure,
            not source.agent.is_local,
            temperature,
            drawer.agreement.correlation,
            _notes(source, drawer),
        )
        return record


async def _fill(record: Record, study: Study, source: Source, drawer: Drawer, progress: Progress) -> None:
    record.ratings = await _survey(study.survey.repeats, source, drawer)
    scored = [rating.scores for rating in record.ratings if rating.scores]
    measured = {trait: fmean(scores[trait] for scores in scored) for trait in TRAITS} if scored else {}
    if scored:
        progress.traits(record.title, measured)
    if not scored and record.ratings and (study.traits_to_measure() or not study.conditions):
        raise DemeanorError(
            f"No questionnaire was readable. {drawer.diagnosis()}\n"
            "To skip it, set survey.repeats = 0 and give profile.E, .A, .C, .N and .O."
        )
    record.personas = make_personas(study, measured)
    prompter = Prompter(study.rules(), {persona.condition: persona.text for persona in record.personas})
    if study.method == "expect":
        table = make_table(study, WeighingPlayer(source, prompter))
        record.matches = await table.expect(cells(study), study.trials)
    else:
        table = make_table(study, DrawingPlayer(source, drawer, prompter, streams(study), study.trials))
        record.matches = await table.sample(cells(study), study.trials)


async def _survey(repeats: int, source: Source, drawer: Drawer) -> list[Rating]:
    if not repeats:
        return []
    source.meter.stage("questionnaire")
    inventory = bfi44()
    messages = (Message("user", inventory.prompt()),)
    slots = [Slot("survey", repeat) for repeat in range(1, repeats + 1)]
    drawn = await drawer.draw({messages: slots}, RatingsForm(inventory), repeats)
    return [
        Rating(
            slot.trial,
            draw,
            replies,
            unreadable,
            inventory.score(list(map(int, reading.split(",")))) if reading else {},
        )
        for slot, (reading, draw, replies, unreadable) in drawn[messages].items()
    ]


def make_personas(study: Study, measured: Profile) -> list[Persona]:
    own = {**measured, **study.profile.scores()}
    profiles = {name: CONDITIONS[name].profile(own) for name in study.conditions}
    return [Persona(VARIANT, name, p or {}, persona_text(p) if p else None) for name, p in profiles.items()]


def cells(study: Study) -> list[Match]:
    """A game not yet begun, for each cell of one model's grid."""
    return [
        Match(VARIANT, condition, opponent, None, 1) for condition in study.conditions for opponent in study.opponents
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
