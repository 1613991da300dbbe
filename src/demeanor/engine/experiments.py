"""The stages of a study, for one model or for several that play each other."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from demeanor.engine.agent import Agent
from demeanor.engine.audit import find_adversaries
from demeanor.engine.drawing import CopiesFound, Drawer
from demeanor.engine.games import play_games
from demeanor.engine.minds import DrawingMind, Mind, Prompter, WeighingMind
from demeanor.engine.source import Source
from demeanor.engine.steering import Steering
from demeanor.engine.survey import OWN, check_comprehension, take_survey, under_personas
from demeanor.errors import DemeanorError
from demeanor.models.protocol import Closable
from demeanor.models.providers import PROVIDERS
from demeanor.personality.traits import Profile
from demeanor.personality.vectors import Vector
from demeanor.store.records import Conduct, Persona, Record
from demeanor.study.grid import Grid


async def run_experiments(grid: Grid, sources: Sequence[Source]) -> list[Record]:
    """Always returns what there is. Why it stopped early, if it did, is in the sources' `failure`."""
    while True:
        entrants = [_Entrant(grid, source) for source in sources]
        try:
            minds = {}
            for entrant in entrants:
                if entrant.record.title in grid.rivals:
                    minds[entrant.record.title] = await entrant.prepare()
            for entrant in entrants:
                title = entrant.record.title
                await entrant.play(minds | {title: minds.get(title) or await entrant.prepare()})
                model = entrant.source.agent.model
                if (
                    grid.rivals
                    and title not in grid.rivals
                    and entrant.source.agent.is_local
                    and isinstance(model, Closable)
                ):
                    await model.aclose()  # the next one needs the memory
        except CopiesFound as found:
            source = found.source
            if not source.failure:
                source.meter.say("the choices of one request are too alike. Starting again with one a request.")
                for each in sources:
                    each.replayed = 0
            if source.purchases.void_shared_requests(source.identity):
                continue
            source.fail(DemeanorError("It answers with copies even when max_n is 1."))
        except DemeanorError as error:
            entrant.source.fail(error)
        return [entrant.conclude() for entrant in entrants]


class _Entrant:
    def __init__(self, grid: Grid, source: Source) -> None:
        self._grid, self.source, self._drawer = grid, source, Drawer(source, grid.study.seed)
        self.record = Record(source.agent.title, source.identity)

    async def prepare(self) -> Mind:
        """The questionnaire, the steering vectors, and the personas made from them."""
        grid, source, record = self._grid, self.source, self.record
        source.meter.stage("questionnaire")
        record.ratings = await take_survey(grid, source.agent, self._drawer, OWN, grid.study.survey.repeats)
        if measured := own_profile(record):
            source.meter.say(f"traits {', '.join(f'{trait} {score:.2f}' for trait, score in measured.items())}")
        elif record.ratings and (grid.traits_to_measure() or not grid.cast()):
            raise DemeanorError(
                f"No questionnaire was readable. {self._drawer.diagnosis()}\n"
                "A readable reply has a line such as '(a) 1' for every item, and a survey.template must ask for that.\n"
                "To skip it, set survey.repeats = 0 and give profile.E, .A, .C, .N and .O."
            )
        record.vectors = await Steering(grid, source.agent).find(source)
        personas = make_personas(grid, source.agent, measured, record.vectors)
        record.personas = under_study(grid, personas)
        prompter = Prompter(grid, source.agent, personas)
        return WeighingMind(source, prompter) if grid.study.method == "expect" else DrawingMind(self._drawer, prompter)

    async def play(self, minds: Mapping[str, Mind]) -> None:
        """The games, and then the checks on each persona."""
        grid, agent, meter, record = self._grid, self.source.agent, self.source.meter, self.record
        adversaries, record.audits = await find_adversaries(grid, minds[record.title], meter)
        record.matches = await play_games(grid, record.title, minds, adversaries, meter)
        meter.stage("questionnaire under each persona")
        respondents = under_personas(grid, record.personas)
        record.ratings += await take_survey(grid, agent, self._drawer, respondents, grid.study.survey.under_personas)
        meter.stage("comprehension")
        record.checks = await check_comprehension(grid, agent, self._drawer, record.personas)

    def conclude(self) -> Record:
        source, drawer = self.source, self._drawer
        decoding = source.agent.settings.decoding(1, self._grid.first.keys.get("temperature"))
        self.record.conduct = Conduct(
            not source.failure,
            not source.agent.is_local,
            decoding.temperature if drawer.used_temperature else None,
            drawer.agreement.correlation,
            _notes(source, drawer),
        )
        return self.record


def own_profile(record: Record) -> Profile:
    scored = [rating.scores for rating in record.ratings if rating.scores and not rating.condition]
    return {trait: fmean(scores[trait] for scores in scored) for trait in scored[0]} if scored else {}


def make_personas(grid: Grid, agent: Agent, measured: Profile, vectors: Mapping[str, Vector]) -> list[Persona]:
    """For both seats."""
    own, steering = {**measured, **grid.study.profile.scores()}, Steering(grid, agent)
    return [
        Persona(
            v.name, c.name, c.profile(own) or {}, v.persona(c, own), c.vector, c.strength, steering.steer(c, vectors)
        )
        for v in grid.variants.values()
        for c in grid.cast(v)
    ]


def under_study(grid: Grid, personas: Sequence[Persona]) -> list[Persona]:
    """Without those that are only opponents."""
    studied = {(name, condition.name) for name, variant in grid.variants.items() for condition in variant.conditions}
    return [persona for persona in personas if (persona.variant, persona.condition) in studied]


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
