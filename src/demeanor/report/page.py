"""report.html: one file that needs no network."""

import base64
import gzip
import json
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from demeanor.analysis.cells import with_interval
from demeanor.report import formats
from demeanor.report.methods import methods_paragraph, registration
from demeanor.report.model_tables import ModelTables

if TYPE_CHECKING:
    from demeanor.report.figures import Which
    from demeanor.report.results import Results


class Tile(NamedTuple):
    """One cell of a heat map."""

    value: str
    interval: str
    fill: str
    ink: str


@cache
def _pages() -> Environment:
    pages = Environment(
        loader=PackageLoader("demeanor.report", "data"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.globals["formats"] = formats
    return pages


def summary(results: "Results") -> str:
    """For a notebook."""
    return _pages().get_template("summary.html").render(results=results)


def render_page(results: "Results", figures: dict["Which", Path], reference: pd.DataFrame | None) -> str:
    def image(kind: str, model: str = "", variant: str = "") -> str | None:
        path = figures.get((kind, model, variant))  # type: ignore[call-overload]
        return path and f"data:image/svg+xml;base64,{base64.b64encode(path.read_bytes()).decode()}"

    # Compressed, the prompts take a tenth of the room, and no text in them can be taken for markup.
    games = json.dumps({part.run.model: _games(part) for part in results.parts}, separators=(",", ":"))
    runs = [part.run for part in results.parts]
    return (
        _pages()
        .get_template("report.html")
        .render(
            results=results,
            title=", ".join(dict.fromkeys(run.name for run in runs)),
            date=datetime.fromtimestamp(max(run.started for run in runs), UTC).date(),
            variants=list(dict.fromkeys(variant for run in runs for variant in run.rules)),
            reference=reference,
            image=image,
            tiles=_tiles,
            methods=methods_paragraph,
            registration=registration,
            games=base64.b64encode(gzip.compress(games.encode(), 6, mtime=0)).decode(),
        )
    )


def _tiles(cells: pd.DataFrame, outcome: str) -> pd.DataFrame:
    """Conditions by opponents. Outside results have no intervals."""
    from demeanor.report.figures.style import shade

    scale, digits = (1, 1) if outcome == "payoff" else (100, 0)
    shares = (
        cells.get("payoff_normalized", cells["payoff"] / cells["payoff"].max())
        if outcome == "payoff"
        else cells[outcome]
    )
    tiles = []
    for (mean, low, high), share in zip(
        cells.reindex(columns=with_interval(outcome)).to_numpy(float), shares, strict=True
    ):
        ends: str = (
            "" if pd.isna(low) else formats.interval(mean * scale, low * scale, high * scale, digits).partition(" ")[2]
        )
        tiles.append(Tile(formats.number(mean * scale, digits), ends, *shade(share)))
    return formats.grid(cells.assign(tile=pd.Series(tiles, cells.index, object)), "condition", "opponent", "tile")


def _games(part: ModelTables) -> dict[str, object]:
    run, shown = part.run, part.run.transcripts
    games = run.games[run.games["game"].isin(shown.games)].sort_values("weight", ascending=False, kind="stable")
    cells: dict[str, dict[str, dict[str, list[object]]]] = {}
    used = set()
    for game in games.to_dict("records"):
        sources = json.loads(game["sources"])
        used.update(sources)
        name = f"Trial {game['trial']}" if run.sampled else f"Weight {game['weight']:.4f}"
        cell = cells.setdefault(game["variant"], {}).setdefault(game["condition"], {}).setdefault(game["opponent"], [])
        sides = [game["moves"], game["intended"]], [game["opponent_moves"], game["opponent_intended"]]
        cell.append([name, sides, sources, game["complete"]])
    moves = {}
    for source, row in run.sources.loc[sorted(used)].to_dict("index").items():
        odds = (
            run.sampled
            or "P(Cooperate) = {cooperate:.4f}, P(Defect) = {defect:.4f}, unresolved {unresolved:.4f}".format_map(row)
        )
        moves[source] = [row["prompt"], shown.replies[source] if run.sampled else [odds]]  # type: ignore[index]
    texts = {"prompts": shown.prompts, "lines": shown.lines}
    return {"cells": cells, "moves": moves, "sampled": run.sampled, "most": shown.games_a_cell, **texts}
