"""Someone else's cell means, to set beside a run's."""

import math
from pathlib import Path

import pandas as pd

from demeanor.errors import InputError
from demeanor.games.strategies import OPPONENTS
from demeanor.personality.conditions import PAPER
from demeanor.study.sheets import parse_number, read_sheet

_NAMES = ("model", "condition", "opponent")
_OUTCOMES = ("cooperation", "payoff")


def read_reference(path: Path) -> pd.DataFrame:
    """Cooperation is a share and payoff is in points. A cell that is empty, or NA as R writes it, is missing."""
    spelling = {name.lower(): name for name in (*PAPER, *OPPONENTS)}
    rows: dict[tuple[str, ...], list[float]] = {}
    for number, cells in read_sheet(path, {name: [name] for name in (*_NAMES, *_OUTCOMES)}):
        key = tuple(spelling.setdefault(cells[name].lower(), cells[name]) for name in _NAMES)
        if not all(key) or key in rows:
            raise InputError(
                f"{path}, row {number}: it needs a model, a condition and an opponent that no other row has."
            )
        rows[key] = []
        for outcome in _OUTCOMES:
            try:
                missing = cells[outcome].lower() in ("", "na", "n/a", "nan")
                rows[key].append(math.nan if missing else parse_number(cells[outcome]))
            except ValueError:
                raise InputError(f"{path}, row {number}: {outcome} is {cells[outcome]!r}, not a number.") from None
        if rows[key][0] < 0 or rows[key][0] > 1:
            raise InputError(
                f"{path}, row {number}: cooperation is {cells['cooperation']}. Write a share, as 0.84 or 84%."
            )
    if not rows:
        raise InputError(f"{path} has no rows under its header.")
    order = {name: index for index, name in enumerate((*PAPER, *OPPONENTS))}
    keys = sorted(rows, key=lambda key: [order.get(name, len(order)) for name in key[1:]])
    return pd.DataFrame([(*key, *rows[key]) for key in keys], columns=[*_NAMES, *_OUTCOMES])
