"""One model's contrasts, and how it plays."""

import math

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from demeanor.analysis.behaviour import HABITS
from demeanor.report.figures.style import COLOURS, GREY, ROW, canvas, heat_map, label_rows, look, short, slant
from demeanor.report.formats import grid


def forest(axes: Axes, names: list[str], values: pd.DataFrame, solid: list[bool]) -> None:
    """`values` has a mean and its interval's ends in each row."""
    mean, low, high = values.to_numpy(float).T
    axes.hlines(range(len(names)), low, high, color=COLOURS[0])
    fills = [COLOURS[0] if filled else "white" for filled in solid]
    axes.scatter(mean, range(len(names)), s=16, facecolors=fills, edgecolors=COLOURS[0], zorder=3)
    label_rows(axes, names)


def effects(rows: pd.DataFrame, names: list[str], label: str) -> Figure:
    """Rows of the contrasts table, over the band of negligible effects."""
    figure = canvas(0.85 + 0.2 * len(rows), rows["model"].iloc[0])
    axes, margin = figure.subplots(), rows["margin"].iloc[0]
    axes.axvspan(-margin, margin, color="#e9e9e9", linewidth=0)
    axes.axvline(0, color=GREY, linewidth=0.6)
    forest(axes, names, rows[["effect", "effect_low", "effect_high"]], list(rows["direction"] != "unclear"))
    axes.set_xlabel(label)
    axes.use_sticky_edges = False
    return figure


def contrasts(rows: pd.DataFrame) -> Figure:
    """All of one outcome."""
    outcome = "cooperation" if rows["outcome"].iloc[0] == "cooperation" else "normalised payoff"
    return effects(rows, list(rows["contrast"]), f"Change in {outcome} (points)")


def rounds(table: pd.DataFrame) -> Figure:
    conditions = table.groupby("condition", sort=False)
    columns = min(conditions.ngroups, 2 if conditions.ngroups == 4 else 3)
    rows = math.ceil(conditions.ngroups / columns)
    figure = canvas(0.9 + 0.85 * rows, table["model"].iloc[0])
    panels = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False)
    lines = {}
    for axes, (condition, own) in zip(panels.flat, conditions, strict=False):
        for index, (opponent, line) in enumerate(own.groupby("opponent", sort=False)):
            style = look(index) | {"markersize": 3.4 - 0.4 * min(index, 4), "linewidth": 0.8}
            (lines[str(opponent)],) = axes.plot(line["round"], 100 * line["cooperation"], **style)
        axes.set_title(short(condition, 16), pad=2)
    for axes in panels.flat[conditions.ngroups :]:
        axes.set_visible(False)
    panels[0, 0].set(ylim=(-8, 108), yticks=[0, 50, 100])
    panels[0, 0].xaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
    panels[-1, (columns - 1) // 2].set_xlabel("Round")
    figure.supylabel("Cooperation (%)", fontsize=7)
    figure.legend(
        lines.values(),
        lines.keys(),
        loc="outside lower center",
        ncols=5,
        columnspacing=0.7,
        handlelength=1.2,
        handletextpad=0.3,
    )
    return figure


def _heat_map(
    model: str, values: pd.DataFrame, label: str, slanted: bool = False, top: float = 100, digits: int = 0
) -> Figure:
    figure = canvas(0.75 + 0.4 * slanted + ROW * len(values), model)
    axes = figure.subplots()
    heat_map(axes, values, top, digits=digits)
    axes.set_xlabel(label)
    if slanted:
        slant(axes)
    return figure


def strategies(table: pd.DataFrame) -> Figure:
    """Merged candidates go under the first of their names."""
    suffix = table["fits"].map({True: "", False: "*"}) + table["beta"].map("  β {:.2f}".format)
    named = table.assign(
        condition=table["condition"].map(lambda name: short(name, 16)).str.cat(suffix),
        strategy=table["strategy"].str.split(" / ").str[0],
    )
    shares = 100 * named.pivot_table("share", "condition", "strategy", sort=False)
    label = "Share of trials (%). * None of these fits" if not table["fits"].all() else "Share of trials (%)"
    return _heat_map(table["model"].iloc[0], shares.loc[:, shares.max() >= 0.5], label, slanted=True)


def fingerprint(table: pd.DataFrame) -> Figure:
    values = 100 * grid(table, "condition", "after", "cooperation")
    return _heat_map(table["model"].iloc[0], values, "Cooperation (%) at first, and after each outcome")


def habits(table: pd.DataFrame) -> Figure:
    values = 100 * table.groupby("condition", sort=False)[list(HABITS)].mean()
    return _heat_map(table["model"].iloc[0], values, "Mean over opponents (%)", slanted=True)


def endgame(table: pd.DataFrame) -> Figure:
    figure = canvas(0.85 + ROW * len(table), table["model"].iloc[0])
    axes = figure.subplots()
    names = [
        f"{short(name, 16)} ({count:,.4g})"
        for name, count in zip(table["condition"], table["count"].round(2), strict=True)
    ]
    values = 100 * table[["defection", "defection_low", "defection_high"]]
    forest(axes, names, values.where(table["count"] > 0), [True] * len(table))
    axes.set(xlim=(-3, 103), xlabel="Defection in the last round (%)")
    return figure


def tournament(table: pd.DataFrame) -> Figure:
    values = grid(table, "condition", "opponent", "payoff")
    top = table["payoff"].abs().max() or 1
    return _heat_map(table["model"].iloc[0], values, "The row's points against each column", True, top, digits=1)


def regret(table: pd.DataFrame) -> Figure:
    values = grid(table, "condition", "opponent", "regret")
    return _heat_map(
        table["model"].iloc[0],
        values,
        "Points short of a best response",
        slanted=values.shape[1] > 5,
        top=table["best_payoff"].abs().max() / 2 or 1,
        digits=1,
    )
