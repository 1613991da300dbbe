"""A questionnaire: its prompt, the reading of a reply, and the scores."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean

from demeanor.personality.traits import HIGHEST, LOWEST, TRAITS, Profile
from demeanor.text import bundled, template, without_thoughts

TEMPLATE = "personality/data/questionnaire.txt"
ITEMS = "personality/data/bfi44.csv"

_LABEL = re.compile(r"\(([a-z]{1,2})\)|(?:^|(?<=[,{]))[ \t|>-]*([a-z]{1,2})(?:[).:=|]| +[|=-]| +(?=\d))", re.MULTILINE)
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_OUT_OF = re.compile(rf"(?<=\d) ?(?:/|out of) ?{HIGHEST}\b")
_RATINGS = {f"{rating}{tail}": rating for rating in range(LOWEST, HIGHEST + 1) for tail in ("", ".0")}


@dataclass(frozen=True)
class Item:
    label: str
    text: str
    trait: str
    reversed: bool


@dataclass(frozen=True)
class Inventory:
    items: tuple[Item, ...]

    def prompt(self) -> str:
        return template(TEMPLATE).render(items=self.items)

    def ratings(self, reply: str) -> dict[str, int | None]:
        """The last answer to each label: None if it is off the scale, a fraction or more than one number."""
        text = re.sub(r"[*_`\"']", "", without_thoughts(reply).replace("\\n", "\n").lower())
        known = {item.label for item in self.items}
        marks = [mark for mark in _LABEL.finditer(text) if (mark[1] or mark[2]) in known]
        ends = [mark.start() for mark in marks[1:]] + [len(text)]
        found: dict[str, int | None] = {}
        for mark, end in zip(marks, ends, strict=False):
            line, _, below = text[mark.end() : end].partition("\n")
            below = below.strip().partition("\n")[0]
            if not _NUMBER.search(line) and re.fullmatch(r"[ -]*(?:rating:|answer:)? ?\d+\W*", below):
                line = below
            if numbers := _NUMBER.findall(_OUT_OF.sub("", line)):
                negative = re.fullmatch(r" +-\d+\W*", line)
                found[mark[1] or mark[2]] = None if negative or len(numbers) > 1 else _RATINGS.get(numbers[0])
        return found

    def read(self, reply: str) -> tuple[int, ...] | None:
        """The ratings in item order, or None unless every item has one."""
        found = self.ratings(reply)
        ratings = tuple(rating for item in self.items if (rating := found.get(item.label)))
        return ratings if len(ratings) == len(self.items) else None

    def score(self, ratings: Sequence[int]) -> Profile:
        """Each trait's mean rating, with reversed items mirrored."""
        keyed = [
            (item.trait, LOWEST + HIGHEST - rating if item.reversed else rating)
            for item, rating in zip(self.items, ratings, strict=True)
        ]
        return {trait: fmean(value for owner, value in keyed if owner == trait) for trait in TRAITS}


@cache
def bfi44() -> Inventory:
    """The Big Five Inventory (© Oliver P. John), in the wording of Sakai et al., Appendix A."""
    rows = csv.DictReader(bundled(ITEMS).splitlines())
    return Inventory(tuple(Item(row["label"], row["item"], row["trait"], row["keying"] == "-") for row in rows))
