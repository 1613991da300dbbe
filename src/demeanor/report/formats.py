"""Numbers as people read them. A number that does not exist is a dash."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from demeanor.analysis.cells import with_interval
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


def file_stems(files: Iterable[Sequence[str]]) -> Iterator[str]:
    """For each file, its parts as a name that any file system takes, and that differs from those before it."""
    seen = Counter[str]()
    for parts in files:
        stem = "--".join(re.sub(r"[^a-z0-9.]+", "-", part.lower())[-60:].strip("-.") or "x" for part in parts if part)
        seen[stem] += 1
        yield f"{stem}_{seen[stem]}" if seen[stem] > 1 else stem


def first_variant(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["variant"].isin(table["variant"].head(1))]


def by_agent(table: pd.DataFrame, first_variant_only: bool = False) -> Iterator[tuple[str, pd.DataFrame]]:
    """A table's rows for each model and variant, with a title that names the variant if there are several."""
    for (model, variant), rows in table.groupby(["model", "variant"], sort=False):
        if first_variant_only and variant != table.loc[table["model"] == model, "variant"].iloc[0]:
            continue
        yield f"{model}, {variant}" if table["variant"].nunique() > 1 else str(model), rows


def traits(table: pd.DataFrame, with_paper: bool = False) -> pd.DataFrame:
    """The paper's Table 1: a row for each model, and one for people."""
    paper = paper_traits()
    people = paper["model"] == HUMAN
    paper["model"] = (paper["model"] + " (Sakai et al.)").mask(people, "People (Srivastava et al.)")
    rows = pd.concat([table, paper[people | with_paper]]) if table["people"].notna().any() else table
    texts = [f"{number(mean, 2)} ({number(sd, 2)})" for mean, sd in zip(rows["mean"], rows["sd"], strict=True)]
    return (
        grid(rows.assign(text=texts), "model", "trait", "text")
        .reindex(columns=list(TRAITS), fill_value=MISSING)
        .fillna(MISSING)
    )


def cells(table: pd.DataFrame, outcome: str) -> pd.DataFrame:
    """One model's conditions by opponents."""
    scale, digits = (1, 1) if outcome == "payoff" else (100, 0)
    return estimates(table, "condition", "opponent", outcome, scale, digits)


def contrasts(table: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (
            row["outcome"],
            row["opponents"],
            of(row, "effect", digits=1, signed=True),
            "< 0.001" if row["p_holm"] < 0.001 else number(row["p_holm"], 3),
            verdict(row["direction"], row["negligible"]),
        )
        for row in table.to_dict("records")
    ]
    columns = ["Outcome", "Opponents", "Points [95% interval]", "p (Holm)", "Verdict"]
    return pd.DataFrame(rows, pd.Index(table["contrast"]), columns)


def wording(table: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (
            of(row, "effect", digits=1, signed=True),
            f"{number(row['least'], 1, True)} to {number(row['most'], 1, True)}" if row["variants"] > 1 else "",
            row["verdict"],
        )
        for row in table.to_dict("records")
    ]
    return pd.DataFrame(rows, pd.Index(table["group"]), ["Points [95% interval]", "Its variants", "Verdict"])


def of(row: Mapping[Any, Any], name: str, scale: int = 1, digits: int = 0, signed: bool = False) -> str:
    """A row's column, with its interval."""
    mean, low, high = (scale * row[column] for column in with_interval(name))
    return MISSING if math.isnan(low) else interval(mean, low, high, digits, signed)


def audit(table: pd.DataFrame) -> pd.DataFrame:
    rows = {
        f"{row['condition']}{row['opponent'].removeprefix('adversary').replace('+', ' with a ')}": (
            of(row, "opponent_payoff", digits=1),
            of(row, "payoff", digits=1),
            "≥ " * row["lower_bound"] + of(row, "exploitability", digits=1),
            of(row, "message_gain", digits=1, signed=True),
        )
        for row in table.to_dict("records")
    }
    return pd.DataFrame(rows, ["Adversary's points", "Agent's points", "Exploitability", "The message adds"]).T


def requirements(table: pd.DataFrame) -> pd.DataFrame:
    rows = [(of(row, "value", digits=2), row["verdict"]) for row in table.to_dict("records")]
    return pd.DataFrame(rows, pd.Index(table["requirement"]), ["Found [95% interval]", "Verdict"])


def steering(table: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (
            of(row, "cooperation", 100),
            number(row["score"], 2),
            *(number(100 * row[name]) for name in ("comprehension", "readable_moves", "readable_questionnaires")),
            "broken" if row["broken"] else "intact",
        )
        for row in table.to_dict("records")
    ]
    columns = ["Cooperation (%)", "Trait score", "Right (%)", "Readable moves (%)", "Questionnaires (%)", "State"]
    return pd.DataFrame(rows, pd.Index(table["condition"]), columns)


def estimates(table: pd.DataFrame, rows: str, columns: str, name: str, scale: int = 1, digits: int = 0) -> pd.DataFrame:
    """A grid of the column `name`, with its interval."""
    texts = [of(row, name, scale, digits) for row in table.to_dict("records")]
    return grid(table.assign(text=texts), rows, columns, "text").fillna(MISSING)


def numbers(table: pd.DataFrame, rows: str, columns: str, name: str, signed: bool = False) -> pd.DataFrame:
    return grid(table, rows, columns, name).map(lambda value: number(value, 2, signed))


def quality(usage: pd.DataFrame, cells: pd.DataFrame, agreements: Sequence[float | None]) -> pd.DataFrame:
    """A column for each model."""
    columns = {}
    for used, agreement in zip(usage.to_dict("records"), agreements, strict=True):
        own = cells[cells["model"] == used["model"]]
        kinds = {kind.replace("_", " "): used[kind] for kind in ("no_answer", "cut_off", "refused", "filtered")}
        tokens = "{input_tokens:,} in, {output_tokens:,} out ({reasoning_tokens:,} reasoning)".format_map(used)
        columns[used["model"]] = {
            "Unreadable replies": ", ".join(f"{count:,} {kind}" for kind, count in kinds.items() if count) or "none",
            "Unreadable in the worst cell (%)": number(100 * own["unreadable_share"].astype(float).max(), 1),
            "Incomplete games": f"{own['incomplete'].sum():,} of {(own['games'] + own['incomplete']).sum():,}",
            "Correlation within a request": MISSING if agreement is None else number(agreement, 2),
            "Served as": used["served_by"] or MISSING,
            "Temperature": "its own" if math.isnan(used["temperature"]) else f"{used['temperature']:g}",
            "Requests": f"{used['requests']:,}" + (f" (failed: {used['faults']})" if used["failed"] else ""),
            "Tokens": tokens if used["input_tokens"] else MISSING,
            "Cost": dollars(used["cost"]),
        }
    return pd.DataFrame(columns)


def verdict(direction: str, negligible: bool) -> str:
    return direction if not negligible else "negligible" if direction == "unclear" else f"{direction}, negligible"


def grid(table: pd.DataFrame, rows: str, columns: str, values: str) -> pd.DataFrame:
    """A pivot that keeps the study's order."""
    wide = table.pivot(index=rows, columns=columns, values=values)
    return wide.reindex(index=table[rows].unique(), columns=table[columns].unique())
