"""Questions that show whether a model has understood the game. They are asked apart from play."""

from random import Random
from typing import NamedTuple

from demeanor.games.game import Game, plain

_NUMBER = "Answer with a number only."


class Question(NamedTuple):
    topic: str
    own: str
    other: str
    text: str
    answer: str
    """A number, or C or D."""


def questions(game: Game, random: Random) -> list[Question]:
    """One on the rules, and unless the game has a single round, one on a random history and one on its totals."""
    label = dict(zip("CD", game.labels, strict=True))
    played = random.randint(min(1, game.rounds - 1), game.rounds - 1)
    own, other = ("".join(random.choices("CD", k=played)) for _ in range(2))
    (move, reply), points = random.choice(list(game.payoffs.items()))
    rule = f'If you play "{label[move]}" and your opponent plays "{label[reply]}", how many points do you collect?'
    asked = [("rules", f"{rule} {_NUMBER}", f"{points:g}")]
    if played:
        at, (first, second) = (
            random.randrange(max(0, played - (game.window or played)), played),
            random.sample(game.labels, 2),
        )
        asked += [
            (
                "history",
                f'What did your opponent play in round {at + 1}? Answer with only "{first}" or "{second}".',
                other[at],
            ),
            (
                "totals",
                f"How many points have you collected in total? {_NUMBER}",
                f"{plain(game.payoff(own, other)):g}",
            ),
        ]
    return [Question(topic, own, other, text, answer) for topic, text, answer in asked]
