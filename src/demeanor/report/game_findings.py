"""What an audit and a tournament show, in plain sentences."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from demeanor.report import formats
from demeanor.report.findings import MOST_OTHERS, Finding


def audit_findings(table: pd.DataFrame) -> Iterator[Finding]:
    """The most exploitable conditions of the first variant come first."""
    table = formats.first_variant(table).dropna(subset="exploitability")
    groups = list(table.groupby("condition", sort=False))
    for condition, rows in sorted(groups, key=lambda group: -group[1]["exploitability"].max())[:MOST_OTHERS]:
        first, *talking = rows.to_dict("records")
        text = (
            f"The best adversary{' found' * first['lower_bound']} earns {_points(first, 'exploitability', True)} "
            f"points beyond mutual cooperation: {formats.number(first['opponent_payoff'], 1)} in all, "
            f"to the agent's {formats.number(first['payoff'], 1)}."
        )
        for row in talking:
            text += (
                f" An empty {row['opponent'].partition('+')[2]} changes that by {_points(row, 'message_gain', True)}."
            )
        if first["lower_bound"]:
            why = f"stopped at its cap, after {first['prompts']:,} prompts" if first["capped"] else "was sampled"
            text += f" The search {why}, so this is a lower bound."
        yield Finding(f"Exploitability of {condition!s}", "note", text)


def tournament_findings(table: pd.DataFrame) -> Iterator[Finding]:
    table = formats.first_variant(table).dropna(subset="payoff")
    if len(table) > 1:
        ends = table.sort_values("payoff", kind="stable").iloc[[-1, 0]].to_dict("records")
        most, least = (f"{row['condition']} against {row['opponent']}, {_points(row, 'payoff')} points" for row in ends)
        yield Finding(
            "Agent against agent", "note", f"The highest mean payoff is that of {most}. The lowest is that of {least}."
        )


def _points(row: dict[Any, Any], name: str, signed: bool = False) -> str:
    return formats.of(row, name, digits=1, signed=signed)
