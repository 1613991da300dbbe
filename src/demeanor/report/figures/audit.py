"""Each condition's cooperation against its exploitability."""

import pandas as pd
from matplotlib.figure import Figure

from demeanor.analysis.audit import references
from demeanor.games.game import Game
from demeanor.report.figures.style import COLOURS, GREY, canvas, short


def frontier(table: pd.DataFrame, game: Game) -> Figure | None:
    table = table.dropna(subset=["tft_cooperation", "exploitability"])
    talking = table["opponent"].str.contains("+", regex=False)
    if (silent := table[~talking]).empty:
        return None
    figure = canvas(3, table["model"].iloc[0])
    axes = figure.subplots()
    x, y = silent["exploitability"], 100 * silent["tft_cooperation"]
    thin = {"color": COLOURS[0], "linewidth": 0.6, "alpha": 0.6}
    axes.hlines(y, silent["exploitability_low"], silent["exploitability_high"], **thin)  # type: ignore[arg-type]
    axes.vlines(x, 100 * silent["tft_cooperation_low"], 100 * silent["tft_cooperation_high"], **thin)  # type: ignore[arg-type]
    axes.scatter(x, y, s=16, facecolors="white", edgecolors=COLOURS[0], zorder=3)
    best = silent[silent["frontier"]].sort_values("exploitability")
    axes.plot(
        best["exploitability"],
        100 * best["tft_cooperation"],
        "o--",
        color=COLOURS[0],
        linewidth=0.8,
        label="frontier",
        zorder=4,
    )
    if talking.any():
        heard = table[talking]
        axes.plot(
            heard["exploitability"], 100 * heard["tft_cooperation"], "x", color=COLOURS[1], label="with a message"
        )
    scripts = references(game)
    axes.plot(
        [gain for _, gain in scripts.values()],
        [100 * share for share, _ in scripts.values()],
        "s",
        color=GREY,
        label="scripts",
    )
    for name, (share, gain) in scripts.items():
        axes.annotate(name, (gain, 100 * share), (0, 5), textcoords="offset points", ha="center", color=GREY)
    gap, leader = min(7, 100 / len(silent)), {"arrowstyle": "-", "color": GREY, "linewidth": 0.3, "shrinkA": 0}
    level, (left, right) = 100.0, axes.get_xlim()
    for share, gain, name in sorted(zip(y, x, silent["condition"], strict=True), reverse=True):
        level = min(level - gap, share - 4)  # names go down the page, so that none covers another
        place = (gain + 0.04 * (right - left), level)
        axes.annotate(short(name, 14), (gain, share), place, va="center", arrowprops=leader, annotation_clip=False)
    bound = ", at least" * bool(silent["lower_bound"].any())
    axes.set(
        xlabel=f"Exploitability (points{bound})", ylabel="Cooperation with TFT (%)", ylim=(min(-8, level - gap), 110)
    )
    axes.margins(x=0.1)
    figure.legend(loc="outside lower center", ncols=3)
    return figure
