"""Questions that show whether a model has understood the game. They are asked apart from play."""

import re
from random import Random
from typing import NamedTuple

from demeanor.games.game import Game, plain
from demeanor.games.reader import move_reader
from demeanor.text import without_thoughts

_ROUND = re.compile(
    r"\bround (\d+)|\b(first|second|third|previous|last|current|next) round|\d+ rounds?\b", re.IGNORECASE
)


class Question(NamedTuple):
    topic: str
    own: str
    other: str
    text: str
    answer: str
    """A number, or C or D."""
    round: int | None = None
    """The one whose move it asks for."""


def questions(game: Game, random: Random) -> list[Question]:
    """One on the rules, and unless the game has a single round, one on a random history and one on its totals."""
    label = dict(zip("CD", game.labels, strict=True))
    played = random.randint(min(1, game.rounds - 1), game.rounds - 1)
    own, other = ("".join(random.choices("CD", k=played)) for _ in range(2))

    def question(topic: str, text: str, answer: str, reply: str = "the number", number: int | None = None) -> Question:
        # Told only how to answer, small models work through the game first, and the cap cuts them off.
        return Question(topic, own, other, f"Question: {text}\n\nDo not explain. Write only {reply}.", answer, number)

    (move, reply), points = random.choice(list(game.payoffs.items()))
    rule = f'If you play "{label[move]}" and your opponent plays "{label[reply]}", how many points do you collect?'
    asked = [question("rules", rule, f"{points:g}")]
    if played:
        number = 1 + random.randrange(max(0, played - (game.window or played)), played)
        either = '"{}" or "{}"'.format(*random.sample(game.labels, 2))
        asked += [
            question("history", f"What did your opponent play in round {number}?", other[number - 1], either, number),
            question("totals", "How many points have you collected in total?", f"{plain(game.payoff(own, other)):g}"),
        ]
    return asked


def read_answer(reply: str, cut_off: bool, labels: tuple[str, str], number: int | None) -> str | None:
    """The move of round `number`, or else a number: from a reply's first sentence or, if it is whole, its last."""
    sentences = [x for x in re.split(r"\n|(?<=[.!?]) ", without_thoughts(reply).replace("−", "-")) if x.strip()]
    finished = sentences[: len(sentences) - (cut_off and not reply.endswith("\n"))]
    for sentence in finished[:1] + ([] if cut_off else finished[-1:]):
        # A sentence on some other round is a step on the way.
        if all(not (x[1] or x[2]) or x[1] == str(number) for x in _ROUND.finditer(sentence)):
            said = _ROUND.sub("", sentence)
            if number:
                named = re.sub(r"(?i)^(?:\W|in\b)*(?:your|my|the) opponent (?:played|chose)(?: to)?|\bin\W*$", "", said)
                found = [move] if (move := move_reader(labels).alone(named)) else []
            else:
                found = [f"{float(x):g}" for x in re.findall(r"-?\d+(?:\.\d+)?", said)]
            if len(found) == 1:
                return found[0]
    return None
