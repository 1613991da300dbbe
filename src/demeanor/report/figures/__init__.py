"""Every figure, drawn once at a column's width and saved as SVG, PDF and PNG."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import matplotlib
from matplotlib.figure import Figure

from demeanor.analysis.contrasts import OUTCOMES
from demeanor.report.figures import audit, controls, paper, play, steering
from demeanor.report.figures.style import STYLE
from demeanor.report.formats import file_stem
from demeanor.report.results import Results

PLAY = {
    "steering": steering.steering,
    "rounds": play.rounds,
    "strategies": play.strategies,
    "fingerprint": play.fingerprint,
    "habits": play.habits,
    "endgame": play.endgame,
    "regret": play.regret,
    "tournament": play.tournament,
}
_KINDS = (
    "traits",
    "wording",
    "dose",
    "audit",
    "persona",
    "extremes",
    *(f"contrasts-{outcome}" for outcome in OUTCOMES),
    *PLAY,
)
FILE_NAME = rf"({'|'.join(_KINDS)})(--[\w.-]+)?\.(svg|pdf|png)"
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


class Which(NamedTuple):
    kind: str
    model: str = ""
    variant: str = ""


def draw_all(results: Results, folder: Path) -> dict[Which, Path]:
    """Returns each one's SVG file. A figure that would be empty is left out."""
    drawn: dict[Which, Path] = {}
    several_variants = results.cells["variant"].nunique() > 1
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # a name in a script that the font lacks
        for which, figure in _figures(results):
            if figure is None:
                continue
            stem = file_stem(
                [which.kind, which.model, which.variant * several_variants], [x.stem for x in drawn.values()]
            )
            drawn[which] = folder / f"{stem}.svg"
            for suffix in ("png", "svg", "pdf"):
                figure.savefig(drawn[which].with_suffix(f".{suffix}"), metadata=_UNDATED[suffix])
                figure.set_layout_engine(None)  # laid out once is enough
    return drawn


def _figures(results: Results) -> Iterator[tuple[Which, Figure | None]]:
    rules = {part.run.model: part.run.rules for part in results.parts}
    yield Which("traits"), paper.traits(results.traits)
    for variant, cells in results.cells.groupby("variant", sort=False):
        yield Which("persona", variant=str(variant)), paper.persona(cells)
    for model, rows in results.wording.groupby("model", sort=False):
        table = results.contrasts
        others = table[(table["model"] == model) & (table["family"] == "control")].drop_duplicates("contrast")
        yield Which("wording", str(model)), controls.wording(rows, others)
    for model, variant in results.cells[["model", "variant"]].drop_duplicates().itertuples(index=False):
        own = {
            name: (table := getattr(results, name))[(table["model"] == model) & (table["variant"] == variant)]
            for name in ("cells", "contrasts", "dose", "audit", *PLAY)
        }
        yield Which("extremes", model, variant), paper.extremes(own["cells"])
        yield Which("dose", model, variant), controls.dose(own["dose"]) if len(own["dose"]) else None
        yield Which("audit", model, variant), audit.frontier(own["audit"], rules[model][variant])
        for outcome in OUTCOMES:
            yield Which(f"contrasts-{outcome}", model, variant), play.contrasts(own["contrasts"], outcome)
        for kind, draw in PLAY.items():
            yield Which(kind, model, variant), draw(own[kind]) if len(own[kind]) else None
