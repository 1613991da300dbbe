"""The stages apart from play: the questionnaire, and the questions about the game."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from random import Random

from demeanor.engine.agent import Agent
from demeanor.engine.drawing import ATTEMPTS, Drawer
from demeanor.engine.forms import AnswerForm, RatingsForm
from demeanor.games.questions import Question, questions
from demeanor.models.protocol import Message, stable_hash
from demeanor.store.records import Check, Persona, Prompt, Rating, Slot
from demeanor.study.grid import Grid

OWN = (Persona("", "", {}, None, None, 0, None),)
"""The respondent with no persona, whose scores are the model's own."""

Respondents = Sequence[Persona]


def under_personas(grid: Grid, personas: Sequence[Persona]) -> Respondents:
    return [persona for persona in personas if persona.variant == grid.first.name]


def _attempts(respondents: Respondents) -> int:
    """Among vectors, how often the answer format is lost is itself a result, and asking again would hide it."""
    return 1 if any(respondent.steer for respondent in respondents) else ATTEMPTS


def pages(
    grid: Grid, agent: Agent, respondents: Respondents, repeats: int
) -> Iterator[tuple[str, list[int], Prompt, Slot]]:
    """Each prompt of each questionnaire: who answers, which items it holds, and whose draw it is."""
    survey, count = grid.study.survey, len(grid.inventory.items)
    for respondent in respondents:
        condition, persona = respondent.condition, respondent.text
        in_system = grid.first.layout.position == "system"
        system = "\n\n".join(filter(None, (survey.system, persona if in_system else None)))
        known: dict[tuple[int, ...], Prompt] = {}
        for repeat in range(1, repeats + 1):
            order = list(range(count))
            if survey.order == "shuffled":
                Random(stable_hash(grid.study.seed, "items", repeat)).shuffle(order)
            for indices in [[index] for index in order] if survey.order == "one-at-a-time" else [order]:
                if (key := tuple(indices)) not in known:
                    form = RatingsForm(page := grid.inventory.page(indices))
                    user = Message(
                        "user", f"{persona}\n\n{page.prompt()}" if persona and not in_system else page.prompt()
                    )
                    messages = (Message("system", system), user) if system else (user,)
                    known[key] = Prompt(messages, agent.decoding(form), form, respondent.steer)
                yield condition, indices, known[key], Slot("survey", repeat)


async def take_survey(grid: Grid, agent: Agent, drawer: Drawer, respondents: Respondents, repeats: int) -> list[Rating]:
    """A questionnaire is scored only if every one of its prompts got a readable reply."""
    asked = list(pages(grid, agent, respondents, repeats))
    outcomes = await drawer.draw([(prompt, slot) for _, _, prompt, slot in asked], repeats, _attempts(respondents))
    answers: dict[tuple[str, int], dict[int, int]] = defaultdict(dict)
    draws: dict[tuple[str, int], list[int]] = defaultdict(list)
    for (condition, indices, _, slot), outcome in zip(asked, outcomes, strict=True):
        given = answers[condition, slot.trial]
        if outcome.reading and outcome.draw:
            given |= zip(indices, map(int, outcome.reading.split(",")), strict=True)
            draws[condition, slot.trial].append(outcome.draw)
    ratings = []
    for key, given in answers.items():
        values = [given[index] for index in sorted(given)] if len(given) == len(grid.inventory.items) else []
        ratings.append(Rating(*key, draws[key], values, grid.inventory.score(values) if values else {}))
    return ratings


def quiz(grid: Grid, agent: Agent, personas: Sequence[Persona]) -> Iterator[tuple[Persona, Question, Prompt, Slot]]:
    """Every condition of a variant gets the same questions."""
    for persona in personas:
        variant = grid.variants[persona.variant]
        for number in range(1, grid.study.comprehension + 1):
            for question in questions(variant.game, Random(stable_hash(grid.study.seed, "questions", number))):
                form = AnswerForm(variant.game.labels, question.round)
                messages = variant.messages(persona.text, question.own, question.other, question.text)
                yield (
                    persona,
                    question,
                    Prompt(messages, agent.decoding(form, variant), form, persona.steer),
                    Slot("questions", number),
                )


async def check_comprehension(grid: Grid, agent: Agent, drawer: Drawer, personas: Sequence[Persona]) -> list[Check]:
    asked = list(quiz(grid, agent, personas))
    outcomes = await drawer.draw(
        [(prompt, slot) for _, _, prompt, slot in asked], grid.study.comprehension, _attempts(personas)
    )
    return [
        Check(*persona[:2], question.topic, slot.trial, got.draw, got.reading == question.answer if got.draw else None)
        for (persona, question, _, slot), got in zip(asked, outcomes, strict=True)
    ]
