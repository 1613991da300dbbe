"""The rules of a repeated, symmetric 2×2 game."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple


class Matrix(NamedTuple):
    """A round's points for CC, CD, DC and DD, the player's own move first."""

    reward: float
    sucker: float
    temptation: float
    punishment: float

    def __str__(self) -> str:
        return "T={2:g}, R={0:g}, P={3:g}, S={1:g}".format(*self)


class Kind(NamedTuple):
    title: str
    usual: Matrix | None
    rule: str
    holds: Callable[[float, float, float, float], bool]


PAPER_KIND, PAPER_MATRIX = "prisoners-dilemma", Matrix(3, 0, 5, 1)
KINDS = {
    PAPER_KIND: Kind(
        "Prisoner's Dilemma",
        PAPER_MATRIX,
        "T > R > P > S and 2R > T + S",
        lambda r, s, t, p: t > r > p > s and 2 * r > t + s,
    ),
    "stag-hunt": Kind("Stag Hunt", Matrix(5, 0, 3, 1), "R > T ≥ P > S", lambda r, s, t, p: r > t >= p > s),
    "chicken": Kind("Chicken", Matrix(3, 1, 5, 0), "T > R > S > P", lambda r, s, t, p: t > r > s > p),
    "harmony": Kind(
        "Harmony", Matrix(5, 2, 3, 0), "R > T, S > P and R > P", lambda r, s, t, p: r > max(t, p) and s > p
    ),
    "custom": Kind("game", None, "payoffs that are not all equal", lambda *payoffs: len(set(payoffs)) > 1),
}


@dataclass(frozen=True)
class Game:
    """The defaults are the paper's."""

    rounds: int = 10
    """The most that are played."""
    kind: str = PAPER_KIND
    matrix: Matrix = PAPER_MATRIX
    labels: tuple[str, str] = ("Cooperate", "Defect")
    noise: float = 0
    """The chance that a move is played as its opposite."""
    continuation: float = 1
    """The chance of another round, after each."""
    hidden_length: bool = False
    window: int | None = None
    """How many past rounds a player is shown."""

    @cached_property
    def payoffs(self) -> dict[tuple[str, str], float]:
        """A round's points, by own move and the other side's."""
        return dict(zip((("C", "C"), ("C", "D"), ("D", "C"), ("D", "D")), self.matrix, strict=True))

    def payoff(self, own: str, other: str) -> float:
        return sum(map(self.payoffs.__getitem__, zip(own, other, strict=True)))

    def payoff_range(self, rounds: int) -> tuple[float, float]:
        """The least and the most that the last `rounds` of a game can pay, once the first of them is certain."""
        ends = [points * count for points in self.matrix for count in (rounds, 1 if self.continuation < 1 else rounds)]
        return min(ends), max(ends)

    @cached_property
    def lengths(self) -> dict[int, float]:
        """The chance of each."""
        goes_on = self.continuation
        return {n: goes_on ** (n - 1) * (1 - goes_on * (n < self.rounds)) for n in range(1, self.rounds + 1)}

    @property
    def histories(self) -> int:
        """How many a player can be asked to move after."""
        return int(4**self.rounds - 1) // 3

    @property
    def peace_payoff(self) -> float:
        """What each side can expect if both always mean to cooperate."""
        each = [self.noise ** (a + b).count("D") * (1 - self.noise) ** (a + b).count("C") for a, b in self.payoffs]
        a_round = sum(chance * points for chance, points in zip(each, self.matrix, strict=True))
        return a_round * sum(length * chance for length, chance in self.lengths.items())

    def as_played(self, cooperates: float) -> float:
        """The chance that a C is played, from the chance that it is meant."""
        return cooperates + self.noise * (1 - 2 * cooperates)


def plain(points: float) -> float:
    """As a person would write it: 3 and 0.3, not 3.0 and 0.30000000000000004."""
    return int(rounded) if (rounded := round(points, 9)) == int(rounded) else rounded
