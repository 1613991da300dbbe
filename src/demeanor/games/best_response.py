"""The most that can be earned from a known strategy."""

from functools import cache

from demeanor.games.game import Game
from demeanor.games.strategies import Strategy


@cache
def best_response_payoff(game: Game, strategy: Strategy) -> float:
    """By backward induction. Histories are merged on all that the bundled strategies remember."""
    known: dict[tuple[object, ...], float] = {}

    def value(own: str, other: str) -> float:
        memory = (len(own), own[-1:], other[-1:], "D" in own)
        if len(own) < game.rounds and memory not in known:
            chance = strategy(other, own)
            known[memory] = max(
                sum(
                    p * (game.payoffs[move, reply] + value(own + move, other + reply))
                    for reply, p in (("C", chance), ("D", 1 - chance))
                    if p
                )
                for move in "CD"
            )
        return known.get(memory, 0)

    return value("", "")
