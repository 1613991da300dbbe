"""`hf/` models on a Dask cluster. Dask does the scheduling and the recovery, and only the driver has the store."""

import asyncio
import hashlib
import logging
import os
import threading
from collections.abc import AsyncIterator, Collection, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cache, partial
from math import ceil
from pathlib import Path
from time import monotonic
from typing import Any

import dask
import distributed
import torch

import demeanor
from demeanor.errors import DemeanorError, InputError
from demeanor.models.local import hardware
from demeanor.models.local.model import LocalModel
from demeanor.models.protocol import Answer, Ask, Floats, Message, Odds
from demeanor.models.settings import ModelSettings

LOOPBACK = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
TASKS_A_WORKER, FEWEST_ASKS, MOST_ASKS = 3, 16, 256
"""Several tasks let an idle worker take one over. Small ones make for small passes, and a kill loses a large one."""


def share_out(asks: Sequence[Ask], workers: int) -> Iterator[tuple[int, list[Ask]]]:
    """Tasks, by worker. Each gets one stretch of the sorted asks, and so much the same personas every round."""
    ordered = sorted(asks, key=lambda ask: ask.order)
    for worker in range(workers):
        if own := ordered[ceil(len(asks) * worker / workers) : ceil(len(asks) * (worker + 1) / workers)]:
            tasks = max(ceil(len(own) / MOST_ASKS), min(TASKS_A_WORKER, len(own) // FEWEST_ASKS))
            yield from ((worker, own[len(own) * x // tasks : len(own) * (x + 1) // tasks]) for x in range(tasks))


class Cluster:
    """A Dask client, a scheduler's address or "local". Nothing is started or reached until a reply is missing."""

    def __init__(self, where: object, wait: float, secrets: Collection[str]) -> None:
        if not isinstance(where, str | distributed.Client):
            raise InputError(f'cluster should be "local", an address or a Dask client, and not {where!r}.')
        self._where, self.wait, self._secrets = where, wait, secrets
        self.models: list[LocalModel] = []
        self.in_use: set[str] = set()
        self.client: Any = None
        self._opened = ExitStack()

    def workers(self) -> list[str]:
        """Their addresses, once there is one."""
        try:
            self.client = self.client or self._connect()
        except (OSError, ValueError, RuntimeError) as error:
            raise DemeanorError(f"The cluster {self._where} cannot be reached: {error}. Check its address.") from error
        if self.client.status != "running":
            raise DemeanorError("The cluster's scheduler is gone. Start it again, or run without it.")
        return sorted(self.client.nthreads())

    def close(self) -> None:
        self._opened.close()
        self.client = None

    def _connect(self) -> Any:
        if isinstance(self._where, distributed.Client):
            return self._where
        where = self._opened.enter_context(self._start()) if self._where == "local" else self._where
        return self._opened.enter_context(distributed.Client(where, timeout=min(self.wait, 30), set_as_default=False))

    def _start(self) -> Any:
        """A worker for each GPU, or as many on the CPU as there are cores and memory for."""
        device = self.models[0].device
        if device.type == "cuda":
            visible = os.environ.get("CUDA_VISIBLE_DEVICES") or ",".join(map(str, range(torch.cuda.device_count())))
            each: list[dict[str, object]] = [{"CUDA_VISIBLE_DEVICES": gpu} for gpu in visible.split(",")]
        else:
            needed, cores = max(x.size.bytes for x in self.models) + 3 * hardware.HEADROOM, dask.system.CPU_COUNT
            count = max(1, min(cores, hardware.free_memory(device) // needed)) if device.type == "cpu" else 1
            each = [{"OMP_NUM_THREADS": cores // count, "MKL_NUM_THREADS": cores // count}] * count
        options = LOOPBACK | {"nthreads": 1, "memory_limit": 0, "silence_logs": logging.ERROR}
        workers = {
            at: {"cls": distributed.Nanny, "options": options | {"env": own | dict.fromkeys(self._secrets, "")}}
            for at, own in enumerate(each)
        }
        scheduler = {"cls": distributed.Scheduler, "options": LOOPBACK | {"port": 0}}
        # Dask would otherwise serve status pages, and leave this process's OMP_NUM_THREADS at 1.
        unserved: dict[str, object] = {f"distributed.{node}.http.routes": [] for node in ("scheduler", "worker")}
        with dask.config.set({**unserved, "distributed.nanny.pre-spawn-environ": {}}):
            return distributed.SpecCluster(workers, scheduler, silence_logs=logging.ERROR)


class ClusterModel:
    """The driver's own copy gives the identity and the shape, and never loads its weights."""

    def __init__(self, local: LocalModel, cluster: Cluster) -> None:
        if ":" in (local.settings.device or ""):
            raise InputError(
                "On a cluster each worker has its own GPU. Choose GPUs with CUDA_VISIBLE_DEVICES, not device."
            )
        self.identity, self.shape, self._cluster = local.identity, local.shape, cluster
        self._settings = local.settings.model_copy(update=local.checkpoint.pinned)
        cluster.models.append(local)

    def sample(self, asks: Sequence[Ask]) -> AsyncIterator[Answer]:
        return self._compute("sample", asks)

    def weigh(self, asks: Sequence[Ask]) -> AsyncIterator[Odds]:
        return self._compute("weigh", asks)

    def activations(self, conversations: Sequence[tuple[Message, ...]]) -> AsyncIterator[Floats]:
        return self._compute("activations", conversations)

    async def aclose(self) -> None:
        self._cluster.in_use.discard(self.identity)
        if client := self._cluster.client:
            with suppress(Exception):  # whatever has become of the cluster, the results stand
                await asyncio.to_thread(client.run, _keep_only, self._cluster.in_use, on_error="ignore")

    async def _compute(self, method: str, items: Sequence[Any]) -> AsyncIterator[Any]:
        cluster, workers = self._cluster, await self._workers()
        if self.identity not in cluster.in_use:
            await asyncio.to_thread(self._check_workers)
            cluster.in_use.add(self.identity)
        pending = set[asyncio.Future[list[Any]]]()
        try:
            for at, part in [(0, list(items))] if method == "activations" else share_out(items, len(workers)):
                task = partial(_work, _code(), self._settings, self.identity, set(cluster.in_use), method, part)
                executor = cluster.client.get_executor(workers=[workers[at]], allow_other_workers=True, pure=False)
                pending.add(asyncio.wrap_future(executor.submit(task)))
            while pending:
                done, pending = await asyncio.wait(pending, timeout=2, return_when=asyncio.FIRST_COMPLETED)
                for future in sorted(done, key=lambda future: future.cancelled() or bool(future.exception())):
                    if future.cancelled():
                        raise DemeanorError("The cluster dropped its tasks. Is its scheduler still running?")
                    for result in future.result():
                        yield result
                if not done:
                    await self._workers()
        finally:
            for future in pending:
                future.cancel()

    async def _workers(self) -> list[str]:
        deadline = None
        while not (workers := await asyncio.to_thread(self._cluster.workers)):
            if monotonic() > (deadline := deadline or monotonic() + self._cluster.wait):
                raise DemeanorError(
                    f"The cluster has had no worker for {self._cluster.wait:g} s. Start one, or raise --cluster-wait."
                )
            await asyncio.sleep(0.2)
        return workers

    def _check_workers(self) -> None:
        """Before any task, since a process that lacks the package cannot even read one."""
        client = self._cluster.client
        try:
            found = {"The scheduler": client.run_on_scheduler(_code), **client.run(_code)}
        except Exception as error:  # it comes from another process, and can be anything
            raise InputError(f"The cluster cannot run Demeanor ({error!r}). {_INSTALL}") from error
        for name, code in found.items():
            _check_code(name, code, _code())


_INSTALL = 'Install this same Demeanor, with ".[cluster]", for its scheduler and every worker.'
_LOADED: dict[tuple[str, str | None, str | None], LocalModel] = {}
_ONE_AT_A_TIME = threading.Lock()


@cache
def _code() -> str:
    """A digest of the package, since two commits can have the same version number."""
    sources = sorted(Path(demeanor.__file__).parent.rglob("*.py"))
    return hashlib.sha256("".join(path.read_text("utf-8") for path in sources).encode()).hexdigest()[:12]


def _check_code(name: str, theirs: str, ours: str) -> None:
    if theirs != ours:
        raise InputError(f"{name} has another version of Demeanor ({theirs}, not {ours}). {_INSTALL}")


async def _keep_only(identities: Collection[str]) -> None:
    for key in [key for key in _LOADED if key[0] not in identities]:
        await _LOADED.pop(key).aclose()


def _work(
    code: str, settings: ModelSettings, identity: str, in_use: set[str], method: str, items: list[Any]
) -> list[Any]:
    """Runs on a worker, which may have joined after the others were checked."""
    address, key = distributed.get_worker().address, (identity, settings.device, settings.layer_path)
    _check_code(address, _code(), code)

    async def compute() -> list[Any]:
        await _keep_only(in_use)
        try:
            model = _LOADED.get(key) or LocalModel(settings)
        except InputError as error:
            raise InputError(f"On the worker {address}: {error}") from None
        if model.identity != identity:
            raise InputError(f"The worker {address} has another version of the checkpoint. Copy the driver's to it.")
        return [result async for result in getattr(_LOADED.setdefault(key, model), method)(items)]

    with _ONE_AT_A_TIME:
        return asyncio.run(compute())
