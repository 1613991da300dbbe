"""Writing a run's tables, figures and page."""

import re
from concurrent.futures import BrokenExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from demeanor.errors import DemeanorError
from demeanor.report import formats
from demeanor.report.figures import FILE_NAME, draw_all
from demeanor.report.page import render_page
from demeanor.report.reference import read_reference
from demeanor.report.results import Results
from demeanor.report.text_tables import latex, markdown, write_csv

_OPTIONAL = re.compile(rf"figures/{FILE_NAME}|tables/(cells|contrasts|audit|tournament)\.(md|tex)")
"""Files that only some studies have. An earlier study's would pass for this one's."""


def export(results: Results, folder: Path, reference: Path | None) -> None:
    """An earlier report stays as it is until the whole of the new one is written."""
    outside = read_reference(reference) if reference else None
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".report", dir=folder) as draft:
            _write(results, Path(draft), outside)
            for old in (*folder.glob("figures/*"), *folder.glob("tables/*")):
                if _OPTIONAL.fullmatch(f"{old.parent.name}/{old.name}"):
                    old.unlink()
            for path in filter(Path.is_file, Path(draft).rglob("*")):
                (target := folder / path.relative_to(draft)).parent.mkdir(exist_ok=True)
                path.replace(target)
    except OSError as error:
        raise DemeanorError(
            f"The report cannot be written to {folder}: {error.strerror}. The run itself is safe. "
            "Check the disk and the permissions, close any of its files that are open, and use `demeanor report`."
        ) from error
    except BrokenExecutor as error:
        raise DemeanorError(
            "A process that drew figures was killed. The run itself is safe. Free memory, and use `demeanor report`."
        ) from error


def _write(results: Results, folder: Path, outside: pd.DataFrame | None) -> None:
    tables, figures = folder / "tables", folder / "figures"
    for path in (tables, figures):
        path.mkdir(parents=True, exist_ok=True)
    for name in results.TABLES:
        write_csv(getattr(results, name), tables / f"{name}.csv")

    main = results.contrasts[results.contrasts["family"].isin(["headline", "declared"])]
    for_papers = {
        "traits": [("BFI scores: mean (SD over repeats; for people, between people)", formats.traits(results.traits))],
        "cells": [
            (f"{title}: {outcome} in {unit} [95% interval]", formats.cells(rows, outcome))
            for title, rows in formats.by_agent(results.cells)
            for outcome, unit in (("cooperation", "%"), ("payoff", "points"))
        ],
        "tournament": [
            (f"{title}: the row's points [95% interval]", formats.cells(rows, "payoff"))
            for title, rows in formats.by_agent(results.tournament)
        ],
        "audit": [
            (f"{title}: exploitability [95% interval]", formats.audit(rows))
            for title, rows in formats.by_agent(results.audit)
        ],
        "contrasts": [
            (
                f"{title}: contrasts. Directions rest on a test that is sharper than the interval"
                if rows["p"].notna().any()
                else f"{title}: contrasts",
                formats.contrasts(rows),
            )
            for title, rows in formats.by_agent(main)
        ],
    }
    for name, parts in for_papers.items():
        for suffix, write in (("md", markdown), ("tex", latex)) if parts else ():
            (tables / f"{name}.{suffix}").write_text("\n".join(write(*part) for part in parts), encoding="utf-8")

    vectors = {(name, part.run.model): file for part in results.parts for name, file in part.run.vectors.items()}
    for stem, file in zip(formats.file_stems(vectors), vectors.values(), strict=True):
        (folder / "vectors").mkdir(exist_ok=True)
        (folder / "vectors" / f"{stem}.safetensors").write_bytes(file)

    drawn = draw_all(results, figures)
    (folder / "report.html").write_text(render_page(results, drawn, outside), encoding="utf-8")
