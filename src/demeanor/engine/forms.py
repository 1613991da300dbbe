"""The kinds of reply, as models see them."""

import re
from dataclasses import dataclass
from itertools import pairwise

from demeanor.games.game import Game
from demeanor.games.questions import read_answer
from demeanor.games.reader import move_reader
from demeanor.models.protocol import Form
from demeanor.personality.inventory import Inventory

RAMBLE = 400
"""Characters, beyond an item's own, that a questionnaire's reply may go without reaching another."""


@dataclass(frozen=True)
class MoveForm:
    labels: tuple[str, str]
    reasoning: bool = False

    @property
    def key(self) -> str:
        return "" if self == MoveForm(Game.labels) else repr((self.labels, self.reasoning))

    @property
    def tokens(self) -> int:
        return 1024 if self.reasoning else max(16, *(len(label.encode()) + 4 for label in self.labels))

    def read(self, text: str, cut_off: bool) -> str | None:
        # Reasoning that was cut off has not reached its answer, whatever its first line says.
        return None if cut_off and self.reasoning else move_reader(self.labels).read(text, cut_off)

    def drafts(self, text: str) -> list[str]:
        """The rest of either label, after whatever markup the reply opens with."""
        begun = text.lstrip(" \n*\"'")
        return [label.removeprefix(begun) for label in self.labels if label.startswith(begun) and label != begun]

    def settled(self, text: str) -> bool:
        return _first_line_answers(self, text)


@dataclass(frozen=True)
class AnswerForm:
    """For a question on the game: the move of one round, or else a number."""

    labels: tuple[str, str]
    round: int | None
    key = ""

    @property
    def tokens(self) -> int:
        return 16 + MoveForm(self.labels).tokens

    def read(self, text: str, cut_off: bool) -> str | None:
        return read_answer(text, cut_off, self.labels, self.round)

    def drafts(self, text: str) -> list[str]:
        return MoveForm(self.labels).drafts(text) if self.round else []

    def settled(self, text: str) -> bool:
        return _first_line_answers(self, text)


@dataclass(frozen=True)
class RatingsForm:
    inventory: Inventory

    @property
    def key(self) -> str:
        scale = (self.inventory.lowest, self.inventory.highest)
        return "" if scale == (Inventory.lowest, Inventory.highest) else repr(scale)

    @property
    def tokens(self) -> int:
        """Enough for a model that repeats each item before its rating."""
        return max(64, 24 * len(self.inventory.items))

    def read(self, text: str, cut_off: bool) -> str | None:
        ratings = self.inventory.read(text.rpartition("\n")[0] if cut_off else text)
        return ",".join(map(str, ratings)) if ratings else None

    def drafts(self, text: str) -> list[str]:
        """The next label, led up to in the way that this reply led up to the last."""
        items = self.inventory.labelled
        answers = list(re.finditer(r"(\s*)\((\w+)\)([^\d\n]*)\d+", text))
        if not answers:
            return ["(a) "] if not text or text.endswith("\n") else []
        gap, label, lead = answers[-1].groups()
        if not (following := dict(pairwise(items)).get(label)):
            return []
        lead = lead.replace(items[label].text, items[following].text)
        guess = (gap if len(answers) > 1 else "\n") + f"({following}){lead}"
        begun = text[answers[-1].end() :]
        return [guess.removeprefix(begun)] if guess.startswith(begun) and guess != begun else []

    def settled(self, text: str) -> bool:
        """On a scale that reaches 10, a last digit may be the first of two. A reply that has lost its way is over."""
        room = RAMBLE + max(len(item.text) for item in self.inventory.items)
        reached = self.inventory.reached
        if len(text) >= room and "<think" not in text and reached(text[:-room]) == reached(text):
            return True
        ending = r"\d\s*$" if self.inventory.highest < 10 else r"\d\s+$"
        return bool(re.search(ending, text[-8:])) and self.inventory.read(text) is not None


def _first_line_answers(form: Form, text: str) -> bool:
    """Then that is the answer, whatever explanation the cap would cut off."""
    return "\n" in text.lstrip() and form.read(text, cut_off=True) is not None
