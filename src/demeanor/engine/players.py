"""Who can take a seat: a script, a model's drawn replies, or a model's probabilities."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from demeanor.engine.drawing import Drawer
from demeanor.engine.forms import MoveForm
from demeanor.engine.rounds import Choice
from demeanor.engine.source import Messages, Source
from demeanor.errors import InputError
from demeanor.games.game import Game
from demeanor.games.prompt import move_prompt
from demeanor.games.strategies import OPPONENTS
from demeanor.models.protocol import Ask, Message, Odds, Weigher
from demeanor.store.records import Match, Slot, StoredOdds

LEAST_READABLE_MASS = 0.5
_SCRIPTED = {p: Choice(p) for p in (0.0, 0.5, 1.0)}


async def scripted(games: Sequence[Match]) -> list[Choice]:
    chances = (OPPONENTS[game.opponent](game.opponent_moves, game.moves) for game in games)
    return [_SCRIPTED.get(chance) or Choice(chance) for chance in chances]


@dataclass(frozen=True)
class Prompter:
    game: Game
    personas: Mapping[str, str | None]

    @property
    def form(self) -> MoveForm:
        return MoveForm(self.game.labels)

    def messages(self, games: Sequence[Match]) -> list[Messages]:
        """Each game's next prompt. Games that have reached the same one get the same object."""
        keys = [(game.condition, game.moves, game.opponent_moves) for game in games]
        written = {
            key: (Message("user", move_prompt(self.game, self.personas[key[0]], key[1], key[2])),)
            for key in dict.fromkeys(keys)
        }
        return [written[key] for key in keys]

    def announce(self, source: Source, games: Sequence[Match]) -> int:
        number = len(games[0].moves) + 1
        source.meter.stage(f"round {number} of {self.game.rounds}", self.game.rounds - number)
        return number


@dataclass(frozen=True)
class DrawingPlayer:
    source: Source
    drawer: Drawer
    prompter: Prompter
    stream: Callable[[Match], str]
    trials: int

    async def __call__(self, games: Sequence[Match]) -> list[Choice]:
        number = self.prompter.announce(self.source, games)
        slots = [Slot(self.stream(game), game.trial or 0, number) for game in games]
        turns = list(zip(self.prompter.messages(games), slots, strict=True))
        wanted = defaultdict(list)
        for messages, slot in turns:
            wanted[messages].append(slot)
        drawn = await self.drawer.draw(wanted, self.prompter.form, self.trials)
        outcomes = (drawn[messages][slot] for messages, slot in turns)
        return [
            Choice(None if o.reading is None else o.reading == "C", o.draw, o.replies, o.unreadable) for o in outcomes
        ]


@dataclass(frozen=True)
class WeighingPlayer:
    source: Source
    prompter: Prompter

    async def __call__(self, games: Sequence[Match]) -> list[Choice]:
        source, form = self.source, self.prompter.form
        self.prompter.announce(source, games)
        decoding, turns = source.agent.decoding(form), self.prompter.messages(games)
        distinct = list(dict.fromkeys(turns))
        ids = {
            messages: known
            for messages, (_, known) in zip(distinct, source.prompts(decoding, distinct), strict=True)
            if known
        }
        choices: dict[Messages, Choice] = {}

        def accept(messages: Messages, odds: StoredOdds) -> None:
            choices[messages] = _choice(odds, source.agent.title)

        def keep(odds: Odds) -> None:
            stored = source.purchases.add_odds(ids[odds.ask.messages], odds)
            source.bought += 1
            source.meter.advance(1)
            accept(odds.ask.messages, stored)

        for messages, prompt in ids.items():
            if stored := source.purchases.odds(prompt, decoding.max_tokens):
                source.replayed += 1
                accept(messages, stored)
        if not source.failure and (asks := [Ask(m, decoding, (), form) for m in distinct if m not in choices]):
            assert isinstance(source.agent.model, Weigher)
            source.meter.expect(len(asks))
            await source.buy(source.agent.model.weigh(asks), keep)
        return [choices.get(messages, Choice(None)) for messages in turns]


def _choice(odds: StoredOdds, title: str) -> Choice:
    """Normalising once over the readable replies is the same law as asking again."""
    cooperate, defect = odds.readings.get("C", 0), odds.readings.get("D", 0)
    readable = cooperate + defect
    if readable < LEAST_READABLE_MASS:
        raise InputError(
            f'method = "expect" does not suit {title}: on one prompt only {readable:.0%} of its probability is on '
            'short replies that hold a move. It may reason before it answers. Use method = "sample".'
        )
    chance, possible = cooperate / readable, readable + odds.unresolved
    slack = max(chance - cooperate / possible, (cooperate + odds.unresolved) / possible - chance)
    return Choice(chance, odds.id, 1, max(0, 1 - possible), slack)
