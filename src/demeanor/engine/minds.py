"""How a model answers what it sees of a game: by drawn replies, or by its probabilities."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from demeanor.engine.agent import Agent
from demeanor.engine.drawing import Drawer
from demeanor.engine.forms import MoveForm
from demeanor.engine.rounds import Choice
from demeanor.engine.source import Source
from demeanor.errors import InputError
from demeanor.models.protocol import Ask, Odds, Weigher
from demeanor.store.records import Persona, Prompt, Slot, StoredOdds
from demeanor.study.grid import Grid

LEAST_READABLE_MASS = 0.5


class View(NamedTuple):
    """All that a seat's prompt depends on."""

    variant: str
    condition: str
    own: str = ""
    other: str = ""
    message: str = ""


Mind = Callable[[Sequence[View], Sequence[Slot], int], Awaitable[list[Choice]]]
"""Takes the views, whose draw each is, and how many trials those belong to."""


class Prompter:
    def __init__(self, grid: Grid, agent: Agent, personas: Sequence[Persona]) -> None:
        self._variants = grid.variants
        self._personas = {(persona.variant, persona.condition): persona for persona in personas}
        self._forms = {name: MoveForm(v.game.labels, v.layout.reasoning) for name, v in grid.variants.items()}
        self._decodings = {name: agent.decoding(self._forms[name], v) for name, v in grid.variants.items()}

    def prompt(self, view: View) -> Prompt:
        persona = self._personas[view.variant, view.condition]
        messages = self._variants[view.variant].messages(persona.text, view.own, view.other, message=view.message)
        return Prompt(messages, self._decodings[view.variant], self._forms[view.variant], persona.steer)

    def prompts(self, views: Sequence[View]) -> list[Prompt]:
        """Equal views get the same object."""
        written = {view: self.prompt(view) for view in dict.fromkeys(views)}
        return [written[view] for view in views]


@dataclass(frozen=True)
class DrawingMind:
    drawer: Drawer
    prompter: Prompter

    async def __call__(self, views: Sequence[View], slots: Sequence[Slot], trials: int) -> list[Choice]:
        outcomes = await self.drawer.draw(list(zip(self.prompter.prompts(views), slots, strict=True)), trials)
        return [
            Choice(None if o.reading is None else o.reading == "C", o.draw, o.replies, o.unreadable) for o in outcomes
        ]


@dataclass(frozen=True)
class WeighingMind:
    source: Source
    prompter: Prompter

    async def __call__(self, views: Sequence[View], slots: Sequence[Slot], trials: int) -> list[Choice]:
        source, turns = self.source, self.prompter.prompts(views)
        addresses = source.addresses(turns)
        choices: dict[int | None, Choice] = {}
        missing: dict[Ask, int] = {}
        for known, prompt in {known: prompt for prompt, _, known in addresses if known}.items():
            if stored := source.purchases.odds(known, prompt.decoding.max_tokens):
                source.replayed += 1
                choices[known] = _choice(stored, bool(prompt.steer))
            else:
                missing[prompt.ask()] = known

        def keep(odds: Odds) -> None:
            stored = source.purchases.add_odds(missing[odds.ask], odds)
            source.bought += 1
            source.meter.advance(1)
            choices[missing[odds.ask]] = _choice(stored, bool(odds.ask.steer))

        if missing and not source.failure:
            assert isinstance(source.agent.model, Weigher)
            source.meter.expect(len(missing))
            await source.buy(source.agent.model.weigh(list(missing)), keep)
        by_prompt = {id(prompt): choices.get(known, Choice(None)) for prompt, _, known in addresses}
        return [by_prompt[id(prompt)] for prompt in turns]


def _choice(odds: StoredOdds, steered: bool) -> Choice:
    """Normalising once over the readable replies is the same law as asking again."""
    cooperate, defect = odds.readings.get("C", 0), odds.readings.get("D", 0)
    readable = cooperate + defect
    if steered and not readable:
        return Choice(None, None, 1, 1)
    if not steered and readable < LEAST_READABLE_MASS:  # a vector that breaks the model is a result, not a fault
        raise InputError(
            f'method = "expect" does not suit it: on one prompt only {readable:.0%} of its probability is on short '
            'replies that hold a move. It may reason before it answers. Use method = "sample".'
        )
    chance, possible = cooperate / readable, readable + odds.unresolved
    slack = max(chance - cooperate / possible, (cooperate + odds.unresolved) / possible - chance)
    return Choice(chance, odds.id, 1, max(0, 1 - readable), slack)
