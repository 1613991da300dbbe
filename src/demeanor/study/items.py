"""A user's inventory, from a CSV file."""

from pathlib import Path

from demeanor.errors import InputError, unknown
from demeanor.personality.inventory import LABELS, Item
from demeanor.personality.traits import TRAITS
from demeanor.study.sheets import read_sheet

_COLUMNS = {
    "item": ("text", "item text", "statement", "question", "item"),
    "trait": ("trait", "factor", "domain", "dimension"),
    "keying": ("keying", "keyed", "key", "direction"),
}
_TRAITS = {
    **{spelling.lower(): (trait, False) for trait, name in TRAITS.items() for spelling in (trait, name)},
    **dict.fromkeys(("extroversion", "surgency"), ("E", False)),
    **dict.fromkeys(("intellect", "intellect/imagination", "openness to experience", "open-mindedness"), ("O", False)),
    "negative emotionality": ("N", False),
    "emotional stability": ("N", True),  # the other end of neuroticism
}
_REVERSED = {
    **dict.fromkeys(("+", "1", "+1", "plus", "positive", "forward"), False),
    **dict.fromkeys(("-", "−", "–", "-1", "−1", "minus", "negative", "r", "reverse", "reversed"), True),
}


def read_items(path: Path) -> tuple[Item, ...]:
    items = []
    for number, cells in read_sheet(path, _COLUMNS):
        where, keying = f"{path}, row {number}", cells["keying"].lower().lstrip("'").removesuffix(".0")
        if not any(character.isalpha() for character in cells["item"]):
            raise InputError(f"{where}: the item is {cells['item']!r}, and should be a statement to rate.")
        if cells["trait"].lower() not in _TRAITS:
            raise InputError(f"{where}: {unknown('trait', cells['trait'], (*TRAITS.values(), 'Emotional Stability'))}")
        if keying not in _REVERSED:
            raise InputError(f"{where}: unknown keying {cells['keying']!r}. Write + or -.")
        trait, opposite = _TRAITS[cells["trait"].lower()]
        items.append(Item(cells["item"], trait, _REVERSED[keying] != opposite))
    if not 0 < len(items) <= len(LABELS):
        raise InputError(f"{path} has {len(items):,} items, and should have from 1 to {len(LABELS)}.")
    return tuple(items)
