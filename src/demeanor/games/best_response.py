"""The most that can be earned from a known strategy, and how."""

from collections.abc import Callable, Hashable, Sequence
from typing import Self

from demeanor.games.game import Game
from demeanor.games.strategies import Strategy, short_memory

MOST_STATES = 100_000


class BestResponse:
    """A strategy, found by backward induction.

    Both functions take the other side's view of the history. `chances` gives its P(Cooperate), or the ends of a range,
    of which the one that suits the responder counts. Histories with the same `memory` are solved once.
    """

    def __init__(
        self, game: Game, chances: Callable[[str, str], Sequence[float]], memory: Callable[[str, str], Hashable]
    ) -> None:
        self._game, self._chances, self._memory = game, chances, memory
        self._solved: dict[Hashable, tuple[float, float]] = {}

    @classmethod
    def to(cls, game: Game, strategy: Strategy, memory: Callable[[str, str], Hashable] = short_memory) -> Self:
        return cls(game, lambda own, other: (strategy(own, other),), memory)

    def __call__(self, own: str, other: str) -> float:
        return self._solve(own, other)[1]

    @property
    def payoff(self) -> float:
        """Raises OverflowError if the other side remembers too much to go through."""
        return self._solve("", "")[0]

    def _solve(self, own: str, other: str) -> tuple[float, float]:
        """The points still to come, and P(Cooperate) now. A tie cooperates."""
        game = self._game
        if len(own) == game.rounds:
            return 0, 0
        if (state := self._memory(other, own)) not in self._solved:
            if len(self._solved) > MOST_STATES:
                raise OverflowError
            options = []
            for chance in map(game.as_played, self._chances(other, own)):
                after_c, after_d = (
                    sum(
                        p * (game.payoffs[move, reply] + game.continuation * self._solve(own + move, other + reply)[0])
                        for reply, p in (("C", chance), ("D", 1 - chance))
                        if p
                    )
                    for move in "CD"
                )
                options += [(after_d + game.as_played(meant) * (after_c - after_d), meant) for meant in (1.0, 0.0)]
            self._solved[state] = max(options, key=lambda option: (round(option[0], 9), option[1]))
        return self._solved[state]
