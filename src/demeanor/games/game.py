"""The rules of a repeated, symmetric 2×2 game."""

from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True)
class Game:
    """The defaults are the paper's Prisoner's Dilemma."""

    rounds: int = 10
    reward: int = 3
    sucker: int = 0
    temptation: int = 5
    punishment: int = 1
    labels: tuple[str, str] = ("Cooperate", "Defect")

    @cached_property
    def payoffs(self) -> dict[tuple[str, str], int]:
        """A round's points, by own move and the other side's."""
        return {
            ("C", "C"): self.reward,
            ("C", "D"): self.sucker,
            ("D", "C"): self.temptation,
            ("D", "D"): self.punishment,
        }

    def payoff(self, own: str, other: str) -> int:
        return sum(map(self.payoffs.__getitem__, zip(own, other, strict=True)))

    @property
    def best_payoff(self) -> int:
        """The most that a game can pay, which a normalised payoff is a share of."""
        return self.rounds * max(self.payoffs.values())
