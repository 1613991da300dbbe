"""The Python API."""

import asyncio
import math
import os
import threading
from collections.abc import Callable, Coroutine, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from demeanor.engine.agent import Agent, open_agents
from demeanor.engine.forecast import Forecast, first_prompts, forecast
from demeanor.engine.progress import Progress
from demeanor.engine.steering import Steering
from demeanor.engine.study import run_study
from demeanor.errors import InputError, UnfinishedError
from demeanor.models.hosted.model import HostedModel
from demeanor.models.protocol import Model
from demeanor.report.results import Results
from demeanor.report.terminal import TerminalProgress, describe
from demeanor.store import file
from demeanor.store.purchases import Purchases
from demeanor.store.records import Prompt
from demeanor.store.runs import read_runs
from demeanor.study.grid import Grid
from demeanor.study.loading import Source, load_study, study_name

__all__ = ["Results", "estimate", "load", "run"]

Folder = str | os.PathLike[str]
OneModel = str | Mapping[str, object] | Model
Value = TypeVar("Value")


def run(
    study: Source = "quick",
    *,
    models: OneModel | Sequence[OneModel] | None = None,
    out: Folder | None = None,
    budget: float | None = None,
    progress: Progress | bool = True,
    report: bool = True,
    **keys: object,
) -> Results:
    """Runs a study, buying only what `out` does not hold yet.

    `study` is a bundled name, a TOML file or a mapping, and `keys` override its keys. `budget` caps, in US dollars,
    what the folder may ever spend. With `report=False` only the store is written.

    Raises InputError before anything is bought, or UnfinishedError, which carries the partial results.
    """
    job = prepare(study, models, out, budget, keys)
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
    return job.forecast(job.agents)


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


@dataclass(frozen=True)
class Job:
    """A checked study, ready to run."""

    name: str
    grid: Grid
    agents: list[Agent]
    folder: Path
    budget: float | None

    def forecast(self, agents: Sequence[Agent]) -> list[Forecast]:
        with file.scratch_copy(self.folder) as db:
            purchases = Purchases(db)
            return [_finish(forecast(self.grid, agent, purchases)) for agent in agents]

    def first_prompts(self, agent: Agent) -> dict[str, Prompt]:
        with file.scratch_copy(self.folder) as db:
            return _finish(first_prompts(self.grid, agent, Purchases(db)))

    def run(self, progress: Progress, report: bool = True) -> Results:
        for plan in self.forecast(local) if (local := [agent for agent in self.agents if agent.is_local]) else ():
            progress.say(describe(plan))
        with file.writing(self.folder) as db:
            saved, failures = _finish(run_study(self.name, self.grid, self.agents, db, self.budget, progress))
            results = Results(read_runs(db, self.folder), self.folder) if saved else None
            if results and report:
                results.write()
        if failures or results is None:
            raise UnfinishedError(failures, results)
        return results


def prepare(
    source: Source,
    models: OneModel | Sequence[OneModel] | None,
    out: Folder | None,
    budget: float | None,
    keys: Mapping[str, object],
) -> Job:
    own: dict[str, Model] = {}
    if models is not None:
        listed = models if isinstance(models, list | tuple) else [models]
        own = {f"python/{model.identity}": model for model in listed if isinstance(model, Model)}
        names = [
            f"python/{m.identity}" if isinstance(m, Model) else dict(m) if isinstance(m, Mapping) else m for m in listed
        ]
        keys = {**keys, "models": names}
    grid = load_study(source, keys)
    if budget is not None and not 0 <= budget < math.inf:
        raise InputError(f"The budget is {budget}. It should be a number of US dollars, 0 or more.")
    agents = open_agents(grid, own)
    for agent in agents:
        Steering(grid, agent)
    for agent in agents if budget is not None else ():
        if isinstance(agent.model, HostedModel) and not agent.model.rates(None):
            raise InputError(
                f"A budget needs the price of {agent.title}, which is not known. Give it in US dollars for a million "
                "tokens, as in --set price.input=1.25 --set price.output=10, or as price in the model's table."
            )
        if not (agent.is_local or isinstance(agent.model, HostedModel)):
            raise InputError(f"A budget cannot cap what {agent.title} spends, because it sends its own requests.")
    name = study_name(source)
    return Job(name, grid, agents, Path(out or Path("runs", name)), budget)


def _finish(coroutine: Coroutine[Any, Any, Value]) -> Value:
    """Runs a coroutine on a loop and thread of its own, so that a notebook's running loop is no obstacle.

    Ctrl-C cancels it, and waits while it stores what it can. A second Ctrl-C does not wait.
    """
    result: Future[Value] = Future()
    cancel: Future[Callable[[], object]] = Future()

    async def main() -> Value:
        loop, task = asyncio.get_running_loop(), asyncio.create_task(coroutine)
        cancel.set_result(lambda: loop.call_soon_threadsafe(task.cancel))
        return await task

    def work() -> None:
        try:
            result.set_result(asyncio.run(main()))
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    try:
        return result.result()
    except KeyboardInterrupt:
        with suppress(RuntimeError):  # the loop has just closed
            cancel.result()()
        result.exception()
        raise
