"""Numbers as people read them. A number that does not exist is a dash."""

import math

import pandas as pd

from demeanor.analysis.traits import HUMAN, paper_traits
from demeanor.personality.traits import TRAITS

MISSING = "–"


def number(value: float, digits: int = 0, signed: bool = False) -> str:
    return MISSING if math.isnan(value) else f"{value:{'+' if signed else ''}z.{digits}f}".replace("-", "−")


def interval(mean: float, low: float, high: float, digits: int = 0, signed: bool = False) -> str:
    """The ends are rounded outwards, so that what is shown still covers."""
    scale = 10**digits
    low, high = math.floor(round(low * scale, 6)) / scale, math.ceil(round(high * scale, 6)) / scale
    return f"{number(mean, digits, signed)} [{number(low, digits)}, {number(high, digits)}]"


def dollars(amount: float) -> str:
    return "unknown" if math.isnan(amount) else f"${amount:,.{4 if 0 < amount < 0.1 else 2}f}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{math.ceil(seconds)} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def traits(table: pd.DataFrame) -> pd.DataFrame:
    """The paper's Table 1: a row for each model, and one for people."""
    paper = paper_traits()
    rows = pd.concat([table, paper[paper["model"] == HUMAN].assign(model="People (Srivastava et al. 2003)")])
    texts = [f"{number(mean, 2)} ({number(sd, 2)})" for mean, sd in zip(rows["mean"], rows["sd"], strict=True)]
    return grid(rows.assign(text=texts), "model", "trait", "text")[list(TRAITS)]


def cells(table: pd.DataFrame, outcome: str) -> pd.DataFrame:
    """One model's conditions by opponents."""
    scale, digits = (1, 1) if outcome == "payoff" else (100, 0)
    values = table[[outcome, f"{outcome}_low", f"{outcome}_high"]].to_numpy(float) * scale
    texts = [interval(mean, low, high, digits) for mean, low, high in values]
    return grid(table.assign(text=texts), "condition", "opponent", "text")


def grid(table: pd.DataFrame, rows: str, columns: str, values: str) -> pd.DataFrame:
    """A pivot that keeps the study's order."""
    wide = table.pivot(index=rows, columns=columns, values=values)
    return wide.reindex(index=table[rows].unique(), columns=table[columns].unique())
