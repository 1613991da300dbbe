"""What the figures share: a column's width, and colours that colour-blind readers can tell apart."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure

from demeanor.report.formats import number

WIDTH = 3.5
ROW = 0.17
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
"""Okabe and Ito's palette."""
MARKERS = "osD^vPX*"
GREY = "#666666"

STYLE: dict[Any, Any] = {
    "font.size": 7,
    "figure.titlesize": 8.5,
    "axes.titlesize": 7.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "savefig.dpi": 300,
    "svg.hashsalt": "demeanor",
    "svg.fonttype": "path",
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "text.parse_math": False,
    "text.usetex": False,
}


def canvas(height: float, title: str = "") -> Figure:
    figure = Figure((WIDTH, min(height, 60)), layout="constrained")
    if title:
        figure.suptitle(short(title, 56))
    return figure


def short(name: object, most: int = 26) -> str:
    text = str(name)
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-(most // 2) :]}"


def look(index: int) -> dict[str, Any]:
    """Series differ in marker as well as colour, for print."""
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[(index + index // len(COLOURS)) % len(MARKERS)]}


def shade(share: float, signed: bool = False) -> tuple[str, str]:
    """The fill for a value from 0 to 1, or from -1 to 1, and ink that can be read on it."""
    if np.isnan(share):
        return "#eeeeee", "#000000"
    red, green, blue, _ = (
        colormaps["RdBu"]((share + 1) / 2) if signed else colormaps["Blues"](0.02 + 0.88 * min(share, 1))
    )
    return to_hex((red, green, blue)), "#000000" if 0.3 * red + 0.59 * green + 0.11 * blue > 0.54 else "#ffffff"


def heat_map(axes: Axes, table: pd.DataFrame, top: float = 100, signed: bool = False, digits: int = 0) -> None:
    """Each cell shows its number, so no colour bar is needed."""
    values = table.to_numpy(float)
    looks = [[shade(value / top, signed) for value in row] for row in values]
    axes.imshow([[to_rgb(fill) for fill, _ in row] for row in looks], aspect="auto", interpolation="none")
    for (row, column), value in np.ndenumerate(values):
        text = number(value, digits, signed and round(value, digits) != 0)
        axes.text(column, row, text, ha="center", va="center", color=looks[row][column][1], size=6.5, in_layout=False)
    axes.set_xticks(range(values.shape[1]), [short(name, 14) for name in table.columns])
    label_rows(axes, list(table.index))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def label_rows(axes: Axes, names: Sequence[object]) -> None:
    axes.set_yticks(range(len(names)), [short(name) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)


def slant(axes: Axes) -> None:
    for label in axes.get_xticklabels():
        label.set(rotation=40, ha="right", rotation_mode="anchor")
