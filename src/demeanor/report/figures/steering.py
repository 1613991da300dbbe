"""Steering vectors by strength, with personas as level lines."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from demeanor.personality.conditions import is_random
from demeanor.personality.traits import TRAITS
from demeanor.report.figures.style import COLOURS, GREY, MARKERS, canvas, look, short

MOST_PERSONAS = 4


def steering(table: pd.DataFrame) -> Figure:
    panels = {
        "cooperation": ("Cooperation (%)", 100),
        "score": (f"{TRAITS[table['trait'].iloc[0]]} score", 1),
        "comprehension": ("Right on the game (%)", 100),
        "readable_moves": ("Readable moves (%)", 100),
    }
    figure = canvas(3.9, table["model"].iloc[0])
    vectors, baseline = table[table["vector"].notna()], table[table["condition"] == "baseline"]
    curves = vectors.groupby(vectors["condition"].str.rpartition("@")[0], sort=False)
    personas = table[table["vector"].isna() & (table["condition"] != "baseline")].head(MOST_PERSONAS)
    legend = {}
    for axes, (column, (title, scale)) in zip(figure.subplots(2, 2, sharex=True).flat, panels.items(), strict=True):
        for index, (name, own) in enumerate(curves):
            rows = pd.concat([own, baseline.head(0 if "+" in str(name) else 1)]).sort_values("strength")
            random = is_random(own["vector"].iloc[0])
            style = {"color": GREY, "marker": MARKERS[index % 8], "linewidth": 0.6} if random else look(index)
            x, y = rows["strength"].to_numpy(float), scale * rows[column].to_numpy(float)
            (legend[f"{short(name, 14)} vector"],) = axes.plot(x, y, zorder=3 - random, **style)
            if column == "cooperation":
                ends = (100 * rows[f"cooperation_{end}"] for end in ("low", "high"))
                axes.vlines(x, *ends, color=style["color"], linewidth=0.6, alpha=0.6)
            broken = rows["broken"].to_numpy(bool)
            axes.scatter(x[broken], y[broken], s=34, marker="x", color="black", linewidth=0.8, zorder=4)
        for index, (name, value) in enumerate(zip(personas["condition"], personas[column], strict=True), 1):
            line = axes.axhline(scale * value, color=COLOURS[-index - 3], linestyle="--", linewidth=0.9)
            legend[f"{short(name, 12)} persona"] = line
        axes.set(title=title, ylim=(0.85, 5.15) if scale == 1 else (-4, 104))
        if table[column].isna().all():
            axes.text(0.5, 0.5, "not asked", ha="center", color=GREY, transform=axes.transAxes)
    for axes in figure.axes[2:]:
        axes.set_xlabel("Strength")
    if table["broken"].any():
        legend["broken"] = Line2D([], [], color="black", marker="x", linestyle="")
    figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=3, columnspacing=1)
    return figure
