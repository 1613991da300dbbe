"""The round loop. Players give probabilities, and only this module turns them into moves."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby
from random import Random
from typing import NamedTuple

from demeanor.models.protocol import stable_hash
from demeanor.store.records import Match

SPLIT_ABOVE = 0.003
EXACT_ROUNDS = 4
"""Up to this length the whole tree is smaller than what the threshold would keep, so nothing is set aside."""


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
    rounds: int
    seed: int
    stream: Callable[[Match], str]

    async def sample(self, cells: Sequence[Match], trials: int) -> list[Match]:
        trial_numbers = range(1, trials + 1)
        return await self.play([c._replace(trial=t, weight=1 / trials) for c in cells for t in trial_numbers])

    async def expect(self, cells: Sequence[Match], trials: int) -> list[Match]:
        """Splits heavy games exactly. Of the light branches, `trials` are drawn by weight and sampled to the end."""
        threshold = SPLIT_ABOVE if self.rounds > EXACT_ROUNDS else 0
        played = await self.play(cells, threshold)
        games: list[Match] = []
        for _, group in groupby(played, key=lambda match: match[:3]):
            branches = list(group)
            light = [b for b in branches if b.weight <= threshold and len(b.moves) < self.rounds]
            games += [b for b in branches if b.weight > threshold or len(b.moves) == self.rounds]
            weights = list(accumulate(branch.weight for branch in light))
            for trial in range(1, trials + 1) if light else ():
                (drawn,) = Random(stable_hash(self.seed, "branch", trial)).choices(light, cum_weights=weights)
                games.append(drawn._replace(trial=trial, weight=weights[-1] / trials))
        return await self.play(games)

    async def play(self, games: Sequence[Match], threshold: float = 0) -> list[Match]:
        """Advances all games a round at a time, in order. A game with no trial splits, unless it is too light."""
        games = list(games)
        for played in range(self.rounds):
            due = [len(g.moves) == played and (g.trial is not None or g.weight > threshold) for g in games]
            if active := [game for game, is_due in zip(games, due, strict=True) if is_due]:
                following = map(self._advance, active, await self.agent(active), await self.opponent(active))
                games = [
                    child
                    for game, is_due in zip(games, due, strict=True)
                    for child in (next(following) if is_due else (game,))
                ]
        return games

    def _advance(self, game: Match, own: Choice, other: Choice) -> list[Match]:
        tally = (game.replies + own.replies, game.unreadable + own.unreadable, game.slack + own.slack)
        if own.cooperates is None or other.cooperates is None:
            return [Match(*game[:8], *tally)]
        sources = game.sources if own.source is None else (*game.sources, own.source)
        return [
            Match(*game[:4], game.weight * p * q, game.moves + move, game.opponent_moves + reply, sources, *tally)
            for move, p in self._moves(game, 0, own.cooperates)
            for reply, q in self._moves(game, 1, other.cooperates)
        ]

    def _moves(self, game: Match, seat: int, cooperates: float) -> tuple[tuple[str, float], ...]:
        if cooperates in (0, 1):
            return (("C" if cooperates else "D", 1),)
        if game.trial is None:
            return (("C", cooperates), ("D", 1 - cooperates))
        coin = stable_hash(self.seed, self.stream(game), game.trial, len(game.moves), seat) / 2**62
        return (("C" if coin < cooperates else "D", 1),)
