"""A questionnaire: its prompt, the reading of a reply, and the scores."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product
from statistics import fmean
from string import ascii_lowercase
from typing import NamedTuple

from demeanor.personality.traits import HIGHEST, LOWEST, TRAITS, Profile
from demeanor.text import Text, bundled, render, without_thoughts

TEMPLATE = "personality/data/questionnaire.txt"
LABELS = (*ascii_lowercase, *map("".join, product(ascii_lowercase, repeat=2)))

_LABEL = re.compile(r"\(([a-z]{1,2})\)|(?:^|(?<=[,{]))[ \t|>-]*([a-z]{1,2})(?:[).:=|]| +[|=-]| +(?=\d))", re.MULTILINE)
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
# A rating stands alone or is set off from its item, and only punctuation or its anchor may follow.
_RATING = re.compile(
    r"(?:\W*(?:item\W*)?|\D*(?:[:|=]|\s[-–—(])\W*)(?:rating )?(\d{1,3})(?:\.0)?(?![.,]?\d)"
    r"(?:\s*|\s*[^\w\s].*|\s+(?:for )?(?:agree|disagree|neither|strongly).*)"
)
_DRESS = re.compile(r"[*_`\"'’]")


class Item(NamedTuple):
    text: str
    trait: str
    reversed: bool


@dataclass(frozen=True)
class Inventory:
    """Items are labelled (a), (b) and so on, in the order in which they are asked."""

    items: tuple[Item, ...]
    lowest: int = LOWEST
    highest: int = HIGHEST
    template: Text | None = None

    @cached_property
    def labelled(self) -> dict[str, Item]:
        return dict(zip(LABELS, self.items, strict=False))

    @property
    def traits(self) -> list[str]:
        return [trait for trait in TRAITS if any(item.trait == trait for item in self.items)]

    def page(self, indices: Sequence[int]) -> "Inventory":
        """Some of the items, in this order, as one prompt."""
        return replace(self, items=tuple(self.items[index] for index in indices))

    def prompt(self) -> str:
        items = [{"label": label, "text": item.text} for label, item in self.labelled.items()]
        return render(self.template or bundled(TEMPLATE), items=items, lowest=self.lowest, highest=self.highest)

    def read(self, reply: str) -> tuple[int, ...] | None:
        """The ratings in item order, or None unless every item has one. A label's last answer counts."""
        text, marks = self._marked(reply)
        ends = [mark.start() for mark in marks[1:]] + [len(text)]
        found: dict[str, int | None] = {}
        for mark, end in zip(marks, ends, strict=False):
            label = mark[1] or mark[2]
            line, _, below = text[mark.end() : end].partition("\n")
            line = line.replace(
                _DRESS.sub("", self.labelled[label].text.lower()).rstrip("."), "item"
            )  # it may hold a number
            below = below.strip().partition("\n")[0]
            if not _NUMBER.search(line) and re.fullmatch(r"[ -]*(?:rating:|answer:)? ?\d+\W*", below):
                line = below
            if _NUMBER.search(line):
                found[label] = self._rating(line)
        ratings = tuple(rating for label in self.labelled if (rating := found.get(label)) is not None)
        return ratings if len(ratings) == len(self.items) else None

    def reached(self, reply: str) -> set[str]:
        """The labels that it has come to."""
        return {mark[1] or mark[2] for mark in self._marked(reply)[1]}

    def _marked(self, reply: str) -> tuple[str, list[re.Match[str]]]:
        """Its bare text, and the labels in that."""
        text = _DRESS.sub("", without_thoughts(reply).replace("\\n", "\n").lower())
        if len(self.items) == 1:
            text = f"(a) {text.strip()}"  # a lone rating needs no label
        return text, [mark for mark in _LABEL.finditer(text) if (mark[1] or mark[2]) in self.labelled]

    def _rating(self, line: str) -> int | None:
        """None if it is off the scale, a fraction, one of several numbers, or part of a sentence."""
        line = re.sub(rf"(?<=\d) ?(?:/|out of) ?{self.highest}\b", "", line)
        match = _RATING.fullmatch(line)
        if not match or len(_NUMBER.findall(line)) > 1 or re.fullmatch(r" +-\d+\W*", line):
            return None
        return rating if self.lowest <= (rating := int(match[1])) <= self.highest else None

    def score(self, ratings: Sequence[int]) -> Profile:
        """Each trait's mean rating, with reversed items mirrored, on the personas' scale of 1 to 5."""
        keyed = [
            (item.trait, self.highest - rating if item.reversed else rating - self.lowest)
            for item, rating in zip(self.items, ratings, strict=True)
        ]
        unit = (HIGHEST - LOWEST) / (self.highest - self.lowest)
        return {t: fmean(LOWEST + unit * value for owner, value in keyed if owner == t) for t in self.traits}


@cache
def bfi44() -> Inventory:
    """The Big Five Inventory (© Oliver P. John), in the wording of Sakai et al., Appendix A."""
    rows = csv.DictReader(bundled("personality/data/bfi44.csv").text.splitlines())
    return Inventory(tuple(Item(row["item"], row["trait"], row["keying"] == "-") for row in rows))
