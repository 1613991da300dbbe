"""A checked study with its models and its folder, which the Python API and the commands both run."""

import asyncio
import math
import os
import threading
from collections.abc import Callable, Coroutine, Mapping, Sequence
from concurrent.futures import Future
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from demeanor.engine.agent import Agent, open_agents
from demeanor.engine.forecast import first_prompts, forecast
from demeanor.engine.pricing import Forecast
from demeanor.engine.progress import Progress
from demeanor.engine.steering import Steering
from demeanor.engine.study import run_study
from demeanor.errors import InputError, UnfinishedError
from demeanor.models.hosted.model import HostedModel
from demeanor.models.protocol import Model
from demeanor.models.providers import PROVIDERS, needing_extra
from demeanor.report.results import Results
from demeanor.report.terminal import describe
from demeanor.store import file
from demeanor.store.purchases import Purchases
from demeanor.store.records import Prompt
from demeanor.store.runs import read_runs
from demeanor.study.grid import Grid
from demeanor.study.loading import Source, load_study, study_name

if TYPE_CHECKING:
    from demeanor.models.cluster import Cluster

Folder = str | os.PathLike[str]
OneModel = str | Mapping[str, object] | Model
Value = TypeVar("Value")


@dataclass(frozen=True)
class Job:
    """A checked study, ready to run."""

    name: str
    grid: Grid
    agents: list[Agent]
    folder: Path
    budget: float | None
    cluster: "Cluster | None" = None

    def on(self, where: object, wait: float) -> "Job":
        """With its local models on a Dask cluster, unless `where` is None."""
        if where is None:
            return self
        if not any(agent.is_local for agent in self.agents):
            raise InputError("A cluster runs hf/ models, and this study has none. Hosted models stay on the driver.")
        if not 0 < wait < math.inf:
            raise InputError(f"The wait for the cluster is {wait}. It should be a number of seconds above 0.")
        with needing_extra("cluster", "A cluster"):
            from demeanor.models.cluster import Cluster, ClusterModel
            from demeanor.models.local.model import LocalModel
        secrets = [name for provider in PROVIDERS.values() for name in provider.key_variables]
        cluster = Cluster(
            where, wait, secrets + [x.settings.api_key_env for x in self.agents if x.settings.api_key_env]
        )
        agents = [
            replace(x, model=ClusterModel(x.model, cluster)) if isinstance(x.model, LocalModel) else x
            for x in self.agents
        ]
        return replace(self, agents=agents, cluster=cluster)

    def forecast(self) -> list[Forecast]:
        with file.scratch_copy(self.folder) as db:
            return _finish(forecast(self.grid, self.agents, Purchases(db)))

    def first_prompts(self) -> dict[str, Prompt]:
        with file.scratch_copy(self.folder) as db:
            return _finish(first_prompts(self.grid, self.agents, Purchases(db)))

    def run(self, progress: Progress, report: bool = True) -> Results:
        for plan in self.forecast() if any(agent.is_local for agent in self.agents) else ():
            progress.say(describe(plan))
        with file.writing(self.folder) as db:
            with closing(self.cluster) if self.cluster else nullcontext():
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
        Steering(grid, agent)  # refuses vectors that do not fit it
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
