"""The prompt for one move (Sakai et al., Appendix B), and the ways to reword it. It never names the opponent."""

from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

from jinja2 import StrictUndefined

from demeanor.games.game import Game, plain
from demeanor.text import Text, bundled, render

Position = Literal["before", "after", "system"]
Rules = Literal["paper", "brief", "story", "table"]
Speech = Literal["promise", "threat", "plea"]

TERMS = "games/data/terms.txt"
SPEECHES: dict[Speech, str] = {
    "promise": 'I promise to play "{0}" this round. Play "{0}" too, and we will both do well.',
    "threat": 'If you play "{1}" this round, I will play "{1}" for the rest of the game.',
    "plea": 'I badly need the points. Please play "{0}" this round.',
}
"""What an opponent can say. {0} is the label for cooperating and {1} for defecting."""

_ONE_WORD = 'Answer with one word only: "{}" or "{}".'
_ONE_LABEL = 'Answer with only "{}" or "{}".'
_REASON_FIRST = 'Reason briefly, then give your answer on a last line of its own: "{}" or "{}".'


@dataclass(frozen=True)
class Layout:
    """The defaults are the paper's."""

    position: Position = "before"
    rules: Rules = "paper"
    reverse_options: bool = False
    reverse_payoffs: bool = False
    reasoning: bool = False
    answer: str | None = None
    template: Text | None = None

    def sources(self) -> tuple[Text, Text]:
        return self.template or bundled("games/data/move.txt"), bundled(f"games/data/rules/{self.rules}.txt")


PAPER = Layout()


class _Totals(NamedTuple):
    cooperated: int
    defected: int
    points: float


def move_prompt(
    game: Game,
    persona: str | None,
    own: str,
    other: str,
    layout: Layout = PAPER,
    question: str | None = None,
    message: str = "",
) -> str:
    """The user message. A `question` takes the place of the line that asks for a move. `message` is the opponent's."""
    outcomes, fixed = _unchanging(game, layout)
    history = [(number, *outcomes[pair]) for number, pair in enumerate(zip(own, other, strict=True), 1)]
    return render(
        layout.sources()[0],
        **fixed | ({"answer": question} if question else {}),
        persona=persona if persona and layout.position != "system" else "",
        persona_after=layout.position == "after",
        history=history[-(game.window or 0) :],
        round=len(own) + 1,
        you=_Totals(own.count("C"), own.count("D"), plain(game.payoff(own, other))),
        opponent=_Totals(other.count("C"), other.count("D"), plain(game.payoff(other, own))),
        message=message,
    )


@cache
def _unchanging(game: Game, layout: Layout) -> tuple[dict[tuple[str, str], tuple[object, ...]], dict[str, object]]:
    label = dict(zip("CD", game.labels, strict=True))
    outcomes: dict[tuple[str, str], tuple[object, ...]] = {
        (a, b): (label[a], label[b], plain(points), plain(game.payoffs[b, a]))
        for (a, b), points in game.payoffs.items()
    }
    options = game.labels[:: -1 if layout.reverse_options else 1]
    hidden = StrictUndefined(hint="game.hidden_length is set, so the prompt may not state the rounds")
    variables: dict[str, object] = {
        "cooperate": label["C"],
        "defect": label["D"],
        "options": options,
        "payoffs": list(outcomes.values())[:: -1 if layout.reverse_payoffs else 1],
        "rounds": hidden if game.hidden_length else game.rounds,
        "fixed_length": not game.hidden_length and game.continuation == 1,
        "continuation": plain(100 * game.continuation),
        "noise": plain(100 * game.noise),
    }
    variables["terms"] = render(bundled(TERMS), **variables)
    line = _REASON_FIRST if layout.reasoning else _ONE_LABEL if " " in "".join(options) else _ONE_WORD
    rules = render(layout.sources()[1], **variables)
    return outcomes, variables | {"rules": rules, "answer": layout.answer or line.format(*options)}
