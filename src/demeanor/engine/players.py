"""Who can take a seat: a script, a model's drawn replies, or a model's probabilities."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from demeanor.engine.agent import Agent
from demeanor.engine.drawing import Drawer
from demeanor.engine.forms import MoveForm
from demeanor.engine.rounds import Choice
from demeanor.engine.source import Source
from demeanor.errors import InputError
from demeanor.games.strategies import OPPONENTS
from demeanor.models.protocol import Ask, Odds, Weigher
from demeanor.store.records import Match, Persona, Prompt, Slot, StoredOdds
from demeanor.study.grid import Grid

LEAST_READABLE_MASS = 0.5
_SCRIPTED = {p: Choice(p) for p in (0.0, 0.5, 1.0)}


async def scripted(games: Sequence[Match]) -> list[Choice]:
    chances = (OPPONENTS[game.opponent](game.opponent_moves, game.moves) for game in games)
    return [_SCRIPTED.get(chance) or Choice(chance) for chance in chances]


class Prompter:
    def __init__(self, grid: Grid, agent: Agent, personas: Sequence[Persona]) -> None:
        self.rounds, self._variants = grid.study.game.rounds, grid.variants
        self._personas = {(persona.variant, persona.condition): persona for persona in personas}
        self._forms = {name: MoveForm(v.game.labels, v.layout.reasoning) for name, v in grid.variants.items()}
        self._decodings = {name: agent.decoding(self._forms[name], v) for name, v in grid.variants.items()}

    def prompt(self, variant: str, condition: str, own: str, other: str) -> Prompt:
        persona = self._personas[variant, condition]
        messages = self._variants[variant].messages(persona.text, own, other)
        return Prompt(messages, self._decodings[variant], self._forms[variant], persona.steer)

    def next_round(self, source: Source, games: Sequence[Match]) -> list[Prompt]:
        """Each game's prompt. Games that have reached the same one get the same object."""
        number = len(games[0].moves) + 1
        source.meter.stage(f"round {number} of {self.rounds}", self.rounds - number)
        keys = [(game.variant, game.condition, game.moves, game.opponent_moves) for game in games]
        written = {key: self.prompt(*key) for key in dict.fromkeys(keys)}
        return [written[key] for key in keys]


@dataclass(frozen=True)
class DrawingPlayer:
    source: Source
    drawer: Drawer
    prompter: Prompter
    stream: Callable[[Match], str]
    trials: int

    async def __call__(self, games: Sequence[Match]) -> list[Choice]:
        slots = (Slot(self.stream(game), game.trial or 0, len(game.moves) + 1) for game in games)
        turns = list(zip(self.prompter.next_round(self.source, games), slots, strict=True))
        outcomes = await self.drawer.draw(turns, self.trials)
        return [Choice(None if o.reading is None else o.reading == "C", *o[1:]) for o in outcomes]


@dataclass(frozen=True)
class WeighingPlayer:
    source: Source
    prompter: Prompter

    async def __call__(self, games: Sequence[Match]) -> list[Choice]:
        source, turns = self.source, self.prompter.next_round(self.source, games)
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
