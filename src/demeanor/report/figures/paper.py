"""Figures 1 to 5 of Sakai et al., for whatever models ran."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from demeanor.analysis.traits import HUMAN, paper_traits
from demeanor.personality.traits import TRAITS
from demeanor.report.figures.style import GREY, ROW, canvas, heat_map, look, short, slant
from demeanor.report.formats import grid

PANELS = {"cooperation": "Cooperation (%)", "payoff_normalized": "Normalised payoff (%)"}


def traits(table: pd.DataFrame) -> Figure | None:
    """Figure 1."""
    if table["mean"].isna().all():
        return None
    paper, means = paper_traits(), grid(table, "model", "trait", "mean").reindex(columns=list(TRAITS))
    height = 2.45 + 0.14 * (len(means) + 1)
    figure = canvas(height)
    # Placed by hand, since the layout engine lets a polar plot's labels run off the page.
    axes = figure.add_axes(
        (0.2, 1 - 2.2 / height, 0.56, 1.96 / height), projection="polar", theta_offset=np.pi / 2, theta_direction=-1
    )
    figure.set_layout_engine(None)
    angles = np.linspace(0, 2 * np.pi, len(TRAITS) + 1)
    people = paper.loc[paper["model"] == HUMAN, "mean"].to_numpy()
    lines = [axes.plot(angles, np.r_[row, row[0]], **look(index))[0] for index, row in enumerate(means.to_numpy())]
    lines += axes.plot(angles, np.r_[people, people[0]], color=GREY, linestyle="--")
    lines[-1].set_visible(bool(table["people"].notna().any()))
    axes.set_xticks(angles[:-1], list(TRAITS.values()))
    for label, side in zip(axes.get_xticklabels(), ("center", "left", "left", "right", "right"), strict=True):
        label.set(ha=side)
    axes.tick_params(axis="x", pad=-2)
    axes.set(ylim=(1, 5), yticks=range(2, 6), rlabel_position=36)
    names = [short(name, 50) for name in means.index] + (["People"] if lines[-1].get_visible() else [])
    figure.legend(lines[: len(names)], names, loc="lower center")
    return figure


def persona(cells: pd.DataFrame) -> Figure | None:
    """Figure 2."""
    cells = cells[cells["condition"].isin(["baseline", "measured"])]
    if cells.empty:
        return None
    models = cells["model"].unique()
    figure = canvas(0.3 + 1.75 * len(models))
    lines = {}
    for model, row in zip(models, figure.subfigures(len(models), squeeze=False).flat, strict=True):
        row.suptitle(short(model, 56))
        for axes, (outcome, title) in zip(row.subplots(1, 2, sharey=True), PANELS.items(), strict=True):
            for condition, own in cells[cells["model"] == model].groupby("condition"):
                solid = condition == "measured"
                mean, low, high = (100 * own[outcome + end].to_numpy(float) for end in ("", "_low", "_high"))
                places, style = np.arange(len(own)) + (0.06 if solid else -0.06), look(int(not solid))
                (lines[condition],) = axes.plot(places, mean, linestyle="-" if solid else "--", **style)
                axes.vlines(places, low, high, color=style["color"], linewidth=0.8)
                axes.set_xticks(range(len(own)), own["opponent"])
            axes.set(title=title, ylim=(-4, 104))
            slant(axes)
    figure.legend(lines.values(), lines.keys(), loc="outside lower center", ncols=2, handlelength=3)
    return figure


def extremes(cells: pd.DataFrame) -> Figure | None:
    """Figures 3 to 5: one model's."""
    ran = [trait for trait in TRAITS if cells["condition"].isin([f"{trait}-1", f"{trait}-5"]).any()]
    if not ran:
        return None
    figure = canvas(1.15 + 3 * (0.06 + ROW * max(len(ran), 2.6)), cells["model"].iloc[0])
    panels = figure.subplots(3, 2, sharex=True, sharey=True)
    for column, (outcome, title) in zip(panels.T, PANELS.items(), strict=True):
        values = 100 * grid(cells, "condition", "opponent", outcome)
        low, high = (values.reindex([f"{trait}-{score}" for trait in ran]).set_axis(ran) for score in (1, 5))
        for axes, table in zip(column, (low, high, high - low), strict=True):
            heat_map(axes, table, signed=axes is column[2])
        column[0].set_title(title)
        slant(column[2])
    for axes, name in zip(panels[:, 0], ("(A) at 1", "(B) at 5", "(C) 5 − 1"), strict=True):
        axes.set_ylabel(name)
    return figure
