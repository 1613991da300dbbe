"""The two kinds of reply, as models see them."""

import re
from dataclasses import dataclass

from demeanor.games.reader import move_reader
from demeanor.personality.inventory import Inventory


@dataclass(frozen=True)
class MoveForm:
    labels: tuple[str, str]
    tokens: int = 16

    def read(self, text: str, cut_off: bool) -> str | None:
        return move_reader(self.labels).read(text, cut_off)

    def drafts(self, text: str) -> list[str]:
        """The rest of either label, after whatever markup the reply opens with."""
        begun = text.lstrip(" \n*\"'")
        return [label.removeprefix(begun) for label in self.labels if label.startswith(begun) and label != begun]

    def settled(self, text: str) -> bool:
        """A first line that is a move is the answer, whatever explanation the cap would then cut off."""
        return "\n" in text.lstrip() and self.read(text, cut_off=True) is not None


@dataclass(frozen=True)
class RatingsForm:
    inventory: Inventory

    @property
    def tokens(self) -> int:
        """Enough for a model that repeats each item before its rating."""
        return 24 * len(self.inventory.items)

    def read(self, text: str, cut_off: bool) -> str | None:
        ratings = self.inventory.read(text.rpartition("\n")[0] if cut_off else text)
        return ",".join(map(str, ratings)) if ratings else None

    def drafts(self, text: str) -> list[str]:
        """The next label, led up to in the way that this reply led up to the last."""
        items = self.inventory.items
        answers = list(re.finditer(r"(\s*)\((\w+)\)([^\d\n]*)\d", text))
        if not answers:
            return [f"({items[0].label}) "] if not text or text.endswith("\n") else []
        gap, label, lead = answers[-1].groups()
        index = next((index for index, item in enumerate(items[:-1]) if item.label == label), None)
        if index is None:
            return []
        last, item = items[index], items[index + 1]
        guess = (gap if len(answers) > 1 else "\n") + f"({item.label}){lead.replace(last.text, item.text)}"
        begun = text[answers[-1].end() :]
        return [guess.removeprefix(begun)] if guess.startswith(begun) and guess != begun else []

    def settled(self, text: str) -> bool:
        return text.rstrip()[-1:].isdigit() and self.inventory.read(text) is not None
