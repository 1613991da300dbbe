"""Questions that show whether a model has understood the game. They are asked apart from play."""

import re
from random import Random
from typing import NamedTuple

from demeanor.games.game import Game, plain
from demeanor.games.reader import bare_lines, move_reader
from demeanor.text import without_thoughts

_LEAD = r"(?:(?:the |my )?(?:final )?(?:answer|total)(?: is:?|:) ?|it (?:is|was) )?"
_POINTS = re.compile(
    rf"(?:{_LEAD}|(?:if you play [^,]*, |in total, )?(?:you|I) (?:will |would |have )?(?:collect|earn|get)(?:ed)? )"
    r"(?:a total of )?(?P<answer>-?\d+(?:\.\d+)?)(?: points?)?(?: in total| so far| over \d+ rounds)*[.!]?",
    re.IGNORECASE,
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
    """The move of round `number`, or else a number of points.

    Only a sentence that gives just that counts, and all such must agree. Of a cut-off reply, only the first is read.
    """
    text = re.sub("[−–]", "-", without_thoughts(reply))
    text = "\n".join(bare_lines(text)).replace(":\n", ": ") + "\n" * (text.endswith("\n") or not cut_off)
    *finished, _ = re.split(r"\n|(?<=[.!?])(?<!^\d\.) ", text, flags=re.MULTILINE)  # "1." numbers a list
    played = rf"(?:(?:in round {number}, )?(?:your|my|the) opponent (?:played|chose):? (?:to )?|{_LEAD})"
    found = set()
    for sentence in finished[:1] if cut_off else finished:
        if number and (match := re.fullmatch(rf"{played}(.*?)(?: in round {number})?[.!]?", sentence, re.IGNORECASE)):
            found.add(move_reader(labels).alone(match[1]))
        elif match := _POINTS.fullmatch(sentence):
            found.add(f"{float(match['answer']):g}")
    found.discard(None)
    return found.pop() if len(found) == 1 else None
