"""What a study will take, worked out by playing it with no model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from demeanor.engine.agent import Agent
from demeanor.engine.audit import find_adversaries
from demeanor.engine.experiments import make_personas, own_profile, run_experiments, under_study
from demeanor.engine.games import play_games
from demeanor.engine.minds import Prompter, View
from demeanor.engine.pricing import Forecast, Load, price
from demeanor.engine.progress import Meter, Progress
from demeanor.engine.rounds import Choice
from demeanor.engine.source import open_sources
from demeanor.engine.survey import OWN, pages, quiz, under_personas
from demeanor.errors import DemeanorError
from demeanor.personality.traits import TRAITS
from demeanor.store.purchases import Purchases
from demeanor.store.records import Persona, Prompt, Record, Slot
from demeanor.study.grid import Grid


async def replay(grid: Grid, agents: Sequence[Agent], purchases: Purchases) -> list[tuple[Record, list[Persona]]]:
    """As much of the study as is stored, and its personas. A trait that is not measured yet stands at 3."""
    records = []
    for party in open_sources(grid, agents, purchases, Progress()):
        party[0].fail(DemeanorError("only looking"))
        records += await run_experiments(grid, party)
    return [
        (record, make_personas(grid, agent, {**dict.fromkeys(TRAITS, 3.0), **own_profile(record)}, {}))
        for agent, record in zip(agents, records, strict=True)
    ]


async def first_prompts(grid: Grid, agents: Sequence[Agent], purchases: Purchases) -> dict[str, Prompt]:
    """By title: the questionnaire, each persona's first round and one second round, and each opponent's message."""
    shown = {}
    for agent, (record, personas) in zip(agents, await replay(grid, agents, purchases), strict=True):
        if page := next(pages(grid, agent, OWN, grid.study.survey.repeats), None):
            shown[f"{agent.title}: questionnaire"] = page[2]
        unsure = grid.traits_to_measure() and sum(bool(r.scores) for r in record.ratings) < grid.study.survey.repeats
        prompter = Prompter(grid, agent, personas)
        for variant, condition, scores, *_ in personas:
            note = " (scores that are still to be measured will change)" if unsure and scores else ""
            game, first = grid.variants[variant].game, View(variant, condition)
            views = {"round 1": first} | ({"round 2": View(variant, condition, "C", "D")} if game.rounds > 1 else {})
            for name, opponent in grid.opponents.items():
                if message := opponent.message(game, 1):
                    views[f"round 1 against {name}"] = first._replace(message=message)
            shown |= {f"{agent.title}: {variant}, {condition}, {x}{note}": prompter.prompt(v) for x, v in views.items()}
    return shown


async def forecast(grid: Grid, agents: Sequence[Agent], purchases: Purchases) -> list[Forecast]:
    """The low end is an agent that always cooperates. The high end is a coin, which reaches the most prompts."""
    stored, ends = {}, []
    for agent, (so_far, personas) in zip(agents, await replay(grid, agents, purchases), strict=True):
        if grid.traits_to_measure() and not all(rating.scores for rating in so_far.ratings if not rating.condition):
            so_far = Record(so_far.title, so_far.identity, so_far.ratings)  # personas can still change
        apart = _apart_from_play(grid, agent, so_far, under_study(grid, personas))
        stored[agent.title] = so_far, Prompter(grid, agent, personas), apart
    for cooperates in (1.0, 0.5):
        minds = {title: _Tally(prompter, cooperates, list(apart)) for title, (_, prompter, apart) in stored.items()}
        for title, (so_far, _, _) in stored.items():
            meter, searched = Meter(Progress(), title), so_far.matches and all(x.complete for x in so_far.matches)
            adversaries = {} if searched else (await find_adversaries(grid, minds[title], meter))[0]
            await play_games(grid, title, minds, adversaries, meter, so_far.matches)
        ends.append(minds)
    return [price(agent, *(minds[agent.title].loads for minds in ends)) for agent in agents]


@dataclass(frozen=True)
class _Tally:
    """A mind that counts what it is asked."""

    prompter: Prompter
    cooperates: float
    loads: list[Load]
    as_rival: set[tuple[View, Slot]] = field(default_factory=set)
    """Every model that meets this one asks for the same draws."""

    async def __call__(self, views: Sequence[View], slots: Sequence[Slot], trials: int) -> list[Choice]:
        turns = set(zip(views, slots, strict=True)) - self.as_rival
        self.as_rival.update(turn for turn in turns if turn[1].seat)
        draws = Counter(view for view, _ in turns)
        alike = {view: (view.variant, view.condition, view.message, len(view.own), n) for view, n in draws.items()}
        examples = {kind: view for view, kind in alike.items()}
        for kind, prompts in Counter(alike.values()).items():
            view = examples[kind]
            load = Load(self.prompter.prompt(view), prompts, draws[view], trials)
            first = load._replace(prompt=self.prompter.prompt(View(view.variant, view.condition)))
            self.loads.append(load._replace(shared=max(first.size, load.size - 700) - 60 if view.own else 0))
        return [Choice(self.cooperates)] * len(views)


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
