"""The round loop. Players give probabilities, and only this module turns them into moves."""

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby
from random import Random
from typing import NamedTuple

from demeanor.games.game import Game
from demeanor.models.protocol import stable_hash
from demeanor.store.records import Match

SPLIT_ABOVE = 0.003
EXACT_ROUNDS = 4
"""Up to this length, or half of it with noise, the tree is so small that nothing is set aside."""
_OPPOSITE = {"C": "D", "D": "C"}


class Choice(NamedTuple):
    """A player's P(Cooperate). None leaves the game incomplete."""

    cooperates: float | None
    source: int | None = None
    replies: float = 0
    unreadable: float = 0
    slack: float = 0


Player = Callable[[Sequence[Match]], Awaitable[list[Choice]]]


@dataclass(frozen=True)
class Table:
    """Two players and the terms that they meet on."""

    agent: Player
    opponent: Player
    rules: Mapping[str, Game]
    """By variant."""
    seed: int
    stream: Callable[[Match], str]

    async def sample(self, cells: Sequence[Match], trials: int) -> list[Match]:
        trial_numbers = range(1, trials + 1)
        return await self.play([c._replace(trial=t, weight=1 / trials) for c in cells for t in trial_numbers])

    async def expect(self, cells: Sequence[Match], trials: int) -> list[Match]:
        """Splits heavy games exactly. Of the light branches, `trials` are drawn by weight and sampled to the end."""
        games: list[Match] = []
        for _, group in groupby(await self.play(cells), key=lambda m: (m.variant, m.condition, m.opponent)):
            branches = list(group)
            light = list(filter(self._set_aside, branches))
            games += [branch for branch in branches if not self._set_aside(branch)]
            weights = list(accumulate(branch.weight for branch in light))
            for trial in range(1, trials + 1) if light else ():
                (drawn,) = Random(stable_hash(self.seed, "branch", trial)).choices(light, cum_weights=weights)
                games.append(drawn._replace(trial=trial, weight=weights[-1] / trials))
        return await self.play(games, split=False)

    async def play(self, games: Sequence[Match], split: bool = True) -> list[Match]:
        """Advances all games a round at a time, in order. A game with no trial splits, unless it is too light."""
        games = list(games)
        for played in range(max(rules.rounds for rules in self.rules.values())):
            due = [
                len(g.moves) == played
                and not g.complete
                and (g.trial is not None or (split and not self._set_aside(g)))
                for g in games
            ]
            if active := [game for game, is_due in zip(games, due, strict=True) if is_due]:
                following = map(self._advance, active, await self.agent(active), await self.opponent(active))
                games = [
                    child
                    for game, is_due in zip(games, due, strict=True)
                    for child in (next(following) if is_due else (game,))
                ]
        return games

    def _set_aside(self, game: Match) -> bool:
        if game.trial is not None or game.complete or game.weight > SPLIT_ABOVE:
            return False
        return (rules := self.rules[game.variant]).rounds * (2 if rules.noise else 1) > EXACT_ROUNDS

    def _advance(self, game: Match, own: Choice, other: Choice) -> list[Match]:
        replies, unreadable = (
            game.replies + own.replies + other.replies,
            game.unreadable + own.unreadable + other.unreadable,
        )
        if own.cooperates is None or other.cooperates is None:
            return [game._replace(replies=replies, unreadable=unreadable)]
        rules = self.rules[game.variant]
        ends = 1 if len(game.moves) + 1 == rules.rounds else 1 - rules.continuation
        return [
            Match(
                game.variant,
                game.condition,
                game.opponent,
                game.trial,
                weight=game.weight * p * q * r,
                moves=game.moves + move,
                opponent_moves=game.opponent_moves + reply,
                intended=game.intended + meant,
                opponent_intended=game.opponent_intended + reply_meant,
                complete=ended,
                sources=game.sources if own.source is None else (*game.sources, own.source),
                opponent_sources=game.opponent_sources
                if other.source is None
                else (*game.opponent_sources, other.source),
                replies=replies,
                unreadable=unreadable,
                slack=game.slack + own.slack + other.slack,
            )
            for meant, move, p in self._moves(game, 0, own.cooperates, rules.noise)
            for reply_meant, reply, q in self._moves(game, 1, other.cooperates, rules.noise)
            for ended, r in self._toss(game, "end", ends)
        ]

    def _moves(self, game: Match, seat: int, cooperates: float, noise: float) -> Iterator[tuple[str, str, float]]:
        """Each move as it is meant and as it is played, with its share of the game's weight."""
        for cooperated, p in self._toss(game, seat, cooperates):
            meant = "C" if cooperated else "D"
            for flipped, q in self._toss(game, f"noise {seat}", noise):
                yield meant, _OPPOSITE[meant] if flipped else meant, p * q

    def _toss(self, game: Match, coin: object, chance: float) -> tuple[tuple[bool, float], ...]:
        """A trial's games share each coin. A game with no trial takes both sides of it."""
        if chance in (0, 1):
            return ((bool(chance), 1),)
        if game.trial is None:
            return ((True, chance), (False, 1 - chance))
        return ((stable_hash(self.seed, self.stream(game), game.trial, len(game.moves), coin) / 2**62 < chance, 1),)
