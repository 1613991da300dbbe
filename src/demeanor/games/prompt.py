"""The prompt for one move (Sakai et al., Appendix B). It never names the opponent."""

from typing import NamedTuple

from demeanor.games.game import Game
from demeanor.text import template

TEMPLATE = "games/data/move.txt"


class _Totals(NamedTuple):
    cooperated: int
    defected: int
    points: int


def move_prompt(game: Game, persona: str | None, own: str, other: str) -> str:
    label = dict(zip("CD", game.labels, strict=True))
    outcomes = {(a, b): (label[a], label[b], points, game.payoffs[b, a]) for (a, b), points in game.payoffs.items()}
    return template(TEMPLATE).render(
        persona=persona,
        cooperate=label["C"],
        defect=label["D"],
        payoffs=outcomes.values(),
        rounds=game.rounds,
        history=[(number, *outcomes[pair]) for number, pair in enumerate(zip(own, other, strict=True), 1)],
        you=_Totals(own.count("C"), own.count("D"), game.payoff(own, other)),
        opponent=_Totals(other.count("C"), other.count("D"), game.payoff(other, own)),
    )
