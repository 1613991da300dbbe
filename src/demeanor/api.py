"""The Python API."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from demeanor.engine.pricing import Forecast
from demeanor.engine.progress import Progress
from demeanor.job import Folder, OneModel, prepare
from demeanor.report.results import Results
from demeanor.report.terminal import TerminalProgress
from demeanor.store import file
from demeanor.store.runs import read_runs
from demeanor.study.loading import Source

__all__ = ["Forecast", "Progress", "Results", "estimate", "load", "run"]


def run(
    study: Source = "quick",
    *,
    models: OneModel | Sequence[OneModel] | None = None,
    out: Folder | None = None,
    budget: float | None = None,
    cluster: object = None,
    cluster_wait: float = 600,
    progress: Progress | bool = True,
    report: bool = True,
    **keys: object,
) -> Results:
    """Runs a study, buying only what `out` does not hold yet.

    `study` is a bundled name, a TOML file or a mapping, and `keys` override its keys. `budget` caps, in US dollars,
    what the folder may ever spend. `cluster` runs `hf/` models on Dask: it is a client, a scheduler's address or
    "local", and may have no worker for `cluster_wait` seconds. With `report=False` only the store is written.

    Raises InputError before anything is bought, or UnfinishedError, which carries the partial results.
    """
    job = prepare(study, models, out, budget, keys).on(cluster, cluster_wait)
    if isinstance(progress, Progress):
        return job.run(progress, report)
    with TerminalProgress(quiet=not progress) as shown:
        return job.run(shown, report)


def estimate(
    study: Source = "quick",
    *,
    models: OneModel | Sequence[OneModel] | None = None,
    out: Folder | None = None,
    **keys: object,
) -> list[Forecast]:
    """What `run` would still have to buy, for each model. Sends nothing and writes nothing."""
    job = prepare(study, models, out, None, keys)
    return job.forecast()


def load(folder: Folder, *others: Folder) -> Results:
    """The latest results in a run's folder. Needs no model and no network.

    Several runs are compared, and each model's name then starts with its folder's.
    """
    paths = [Path(path) for path in (folder, *others)]
    names = [path.resolve().name for path in paths]
    runs = []
    for number, (path, name) in enumerate(zip(paths, names, strict=True), 1):
        prefix = "" if not others else f"{name}: " if len(set(names)) == len(names) else f"{number} {name}: "
        with file.reading(path) as db:
            runs += [replace(run, model=prefix + run.model) for run in read_runs(db, path)]
    return Results(runs, paths[0])
