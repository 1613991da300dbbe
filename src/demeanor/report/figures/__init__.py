"""Every figure, drawn once at a column's width and saved as SVG, PDF and PNG."""

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import joblib
import matplotlib.style
import pandas as pd
from matplotlib.figure import Figure

from demeanor.analysis.contrasts import OUTCOMES
from demeanor.report.figures import audit, controls, paper, play, steering
from demeanor.report.figures.font import font_families
from demeanor.report.figures.style import STYLE
from demeanor.report.formats import file_stems
from demeanor.report.results import Results

FIGURES_A_WORKER, MOST_WORKERS = 10, 8
"""A process takes as long to start as four figures do to draw, and holds 150 MB."""
MOST_SHOWN = {"condition": 60, "opponent": 20}
"""In a figure that has a row or a column for each. More could not be read."""

PLAY = {
    "rounds": play.rounds,
    "strategies": play.strategies,
    "fingerprint": play.fingerprint,
    "habits": play.habits,
    "endgame": play.endgame,
    "regret": play.regret,
    "tournament": play.tournament,
}
_KINDS = ("wording", "extremes", "dose", "audit", "steering", *(f"contrasts-{outcome}" for outcome in OUTCOMES), *PLAY)
FILE_NAME = rf"(traits|persona|(persona|{'|'.join(_KINDS)})--[\w.-]+)\.(svg|pdf|png)"
_UNDATED: dict[str, dict[str, None]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


class Which(NamedTuple):
    kind: str
    model: str = ""
    variant: str = ""


Drawing = Callable[[], Figure | None]


def draw_all(results: Results, folder: Path) -> dict[Which, Path]:
    """Returns each one's SVG file. A figure that would be empty is left out."""
    drawings, several_variants = dict(_drawings(results)), results.cells["variant"].nunique() > 1
    stems = file_stems([kind, model, variant * several_variants] for kind, model, variant in drawings)
    paths = {which: folder.resolve() / f"{stem}.svg" for which, stem in zip(drawings, stems, strict=True)}
    workers = max(1, min(len(drawings) // FIGURES_A_WORKER, joblib.cpu_count(), MOST_WORKERS))
    # Unlike multiprocessing, loky needs no `if __name__ == "__main__"` in the caller's script.
    pool = joblib.Parallel(workers, backend="loky", max_nbytes=None, idle_worker_timeout=10)
    with _safe_path():
        pool(joblib.delayed(_save)(draw, paths[which]) for which, draw in drawings.items())
    return {which: path for which, path in paths.items() if path.exists()}


@contextmanager
def _safe_path() -> Iterator[None]:
    """A new Python process would otherwise run any `random.py` in the current folder, which may be someone else's."""
    added = "PYTHONSAFEPATH" not in os.environ
    os.environ.setdefault("PYTHONSAFEPATH", "1")
    try:
        yield
    finally:
        if added:
            os.environ.pop("PYTHONSAFEPATH", None)


def _save(draw: Drawing, path: Path) -> None:
    with matplotlib.style.context(["default", STYLE, {"font.family": font_families()}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # a name in a script that the font lacks
        if figure := draw():
            for suffix, metadata in _UNDATED.items():
                figure.savefig(path.with_suffix(f".{suffix}"), metadata=metadata)
                figure.set_layout_engine(None)  # laid out once is enough


def _drawings(results: Results) -> Iterator[tuple[Which, Drawing]]:
    rules = {part.run.model: part.run.rules for part in results.parts}

    def by_agent(table: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
        return (
            (str(model), str(variant), rows)
            for (model, variant), rows in table.groupby(["model", "variant"], sort=False)
        )

    yield Which("traits"), partial(paper.traits, results.traits)
    for variant, cells in results.cells.groupby("variant", sort=False):
        yield Which("persona", variant=str(variant)), partial(paper.persona, cells)
    contrasts = results.contrasts
    for model, rows in results.wording.groupby("model", sort=False):
        others = contrasts[(contrasts["model"] == model) & (contrasts["family"] == "control")]
        yield Which("wording", str(model)), partial(controls.wording, rows, others.drop_duplicates("contrast"))
    for outcome, main in contrasts[contrasts["family"].isin(["headline", "declared"])].groupby("outcome"):
        for model, variant, rows in by_agent(main):
            yield Which(f"contrasts-{outcome!s}", model, variant), partial(play.contrasts, rows)
    for model, variant, rows in by_agent(results.audit):
        yield Which("audit", model, variant), partial(audit.frontier, rows, rules[model][variant])
    tables: list[tuple[str, Callable[[pd.DataFrame], Figure | None], pd.DataFrame]] = [
        ("extremes", paper.extremes, results.cells),
        ("dose", controls.dose, results.dose),
        ("steering", steering.steering, results.steering),
        *((kind, partial(_abridged, draw), getattr(results, kind)) for kind, draw in PLAY.items()),
    ]
    for kind, draw, table in tables:
        yield from ((Which(kind, model, variant), partial(draw, rows)) for model, variant, rows in by_agent(table))


def _abridged(draw: Callable[[pd.DataFrame], Figure], table: pd.DataFrame) -> Figure:
    cuts = []
    for column, most in MOST_SHOWN.items():
        if column in table and len(names := table[column].unique()) > most:
            table = table[table[column].isin(names[:most])]
            cuts.append(f"{most} of {len(names):,} {column}s")
    figure = draw(table)
    if cuts:
        figure.suptitle(f"{figure.get_suptitle()}\nThe first {' and '.join(cuts)}")
    return figure
