"""An effect under each wording, and along each trait's scale."""

import pandas as pd
from matplotlib.figure import Figure

from demeanor.personality.persona import BAND_EDGES
from demeanor.personality.traits import TRAITS
from demeanor.report.figures.play import effects
from demeanor.report.figures.style import COLOURS, GREY, canvas, look


def wording(rows: pd.DataFrame, controls: pd.DataFrame) -> Figure:
    """Below the line are the placebo and the direct instruction."""
    names = [*rows["group"], *controls["contrast"].replace("told-cooperate − told-defect", "direct instruction")]
    figure = effects(pd.concat([rows, controls]), names, "Change in cooperation (points)")
    (axes,) = figure.axes
    for place, (count, least, most) in enumerate(rows[["variants", "least", "most"]].to_numpy(float)):
        if count > 1:
            axes.plot([least, most], [place] * 2, marker="|", markersize=6, linestyle=":", color=COLOURS[1], zorder=1)
    if len(controls):
        axes.axhline(len(rows) - 0.5, color=GREY, linewidth=0.6)
    return figure


def dose(table: pd.DataFrame) -> Figure:
    figure = canvas(2.8, table["model"].iloc[0])
    axes = figure.subplots()
    for edge in BAND_EDGES:
        axes.axvline(edge, color=GREY, linewidth=0.5, linestyle=":")
    for trait, rows in table.groupby("trait", sort=False):
        style = look(list(TRAITS).index(str(trait)))
        mean, low, high = (100 * rows[f"cooperation{end}"] for end in ("", "_low", "_high"))
        axes.plot(rows["score"], mean, label=TRAITS[str(trait)], **style)
        axes.fill_between(rows["score"], low, high, color=style["color"], alpha=0.15, linewidth=0)
    axes.set(xlabel="Score", ylabel="Cooperation (%)", ylim=(-3, 103), xticks=range(1, 6))
    figure.legend(loc="outside lower center", ncols=3, columnspacing=1)
    return figure
