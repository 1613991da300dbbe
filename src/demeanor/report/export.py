"""Writing a run's tables, figures and page."""

from pathlib import Path

from demeanor.report.results import TABLES, Results


def export(results: Results, folder: Path) -> None:
    (folder / "tables").mkdir(parents=True, exist_ok=True)
    for name in TABLES:
        getattr(results, name).to_csv(folder / "tables" / f"{name}.csv", index=False)
