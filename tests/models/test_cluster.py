import asyncio
import logging
import os
import shutil
import signal
import socket
import sqlite3
import threading
from contextlib import closing

import distributed
import numpy as np
import pandas as pd
import psutil
import pytest
from networks import SMALL, save_checkpoint
from players import PROFILE, player, run

from demeanor import InputError, UnfinishedError
from demeanor.engine.progress import Progress
from demeanor.models import Ask, Decoding, Message, Steer, cluster
from demeanor.models.local.model import LocalModel
from demeanor.models.settings import ModelSettings

KEYS = PROFILE | {"conditions": ["baseline", "told-defect"], "opponents": ["RANDOM"], "game.rounds": 2, "trials": 8}


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return save_checkpoint(tmp_path_factory.mktemp("checkpoint"))


@pytest.fixture(scope="module")
def started(checkpoint):
    """What `--cluster local` starts, held to two workers."""
    with pytest.MonkeyPatch.context() as patch, closing(cluster.Cluster("local", 60, ["MY_KEY"])) as local:
        patch.setenv("MY_KEY", "secret")
        patch.setattr("dask.system.CPU_COUNT", 2)
        local.models.append(LocalModel(ModelSettings(name=f"hf/{checkpoint}", device="cpu")))
        assert len(local.workers()) == 2
        yield local


def test_a_local_cluster_stays_on_loopback_and_gets_no_key(started):
    workers = [psutil.Process(pid) for pid in started.client.run(os.getpid).values()]
    sockets = [x for process in (psutil.Process(), *workers) for x in process.net_connections() if x.status == "LISTEN"]
    assert {x.laddr.ip for x in sockets} == {"127.0.0.1"}
    assert set(started.client.run(os.getenv, "MY_KEY").values()) == {""}
    assert os.environ["MY_KEY"] == "secret"


class Assassin(Progress):
    """Kills a worker once the second round's tasks are out."""

    def __init__(self, pid):
        self.timer = threading.Timer(0.3, os.kill, (pid, signal.SIGKILL))

    def work(self, model, stage, done, total):
        if stage.startswith("round 2") and not self.timer.ident:
            self.timer.start()


def test_two_workers_give_one_processs_results_even_if_one_is_killed(started, tmp_path):
    address, model = started.client.scheduler.address, f"hf/{SMALL}"
    pid = min(started.client.run(os.getpid).values())
    shared = run(model, tmp_path / "shared", cluster=address, progress=Assassin(pid), **KEYS)
    assert not psutil.pid_exists(pid)
    pd.testing.assert_frame_equal(shared.games, run(model, tmp_path / "alone", **KEYS).games)
    assert not any(started.client.run(lambda: len(cluster._LOADED)).values())

    with closing(sqlite3.connect(tmp_path / "shared/run.sqlite")) as db, db:  # as if the driver had been killed
        lost = db.execute("DELETE FROM draws WHERE round = 2 AND trial = 1").rowcount
    again = run(model, tmp_path / "shared", **KEYS)
    pd.testing.assert_frame_equal(again.games, shared.games)
    assert again.usage["requests"][0] - shared.usage["requests"][0] == lost > 0


def collect(stream):
    async def every():
        return [item async for item in stream]

    return asyncio.run(every())


def test_probabilities_activations_and_steering_match(started, checkpoint):
    local = LocalModel(ModelSettings(name=f"hf/{checkpoint}"))
    remote, steer = cluster.ClusterModel(local, started), Steer("s", {1: np.ones(64, np.float32)})
    texts = [(Message("user", text),) for text in ("One", "Two", "Three")]
    np.testing.assert_allclose(collect(remote.activations(texts)), collect(local.activations(texts)), atol=1e-5)
    asks = [Ask(text, Decoding(0.1, 1), (), steer=x) for text in texts for x in (None, steer)]
    ours, theirs = ({odds.ask: odds.readings for odds in collect(model.weigh(asks))} for model in (local, remote))
    assert all(theirs[ask] == pytest.approx(ours[ask], abs=1e-4) for ask in asks)
    assert ours[asks[0]] != pytest.approx(ours[asks[1]], abs=1e-4)


def test_another_checkpoint_or_package_is_refused(started, checkpoint, tmp_path):
    model = LocalModel(ModelSettings(name=f"hf/{shutil.copytree(checkpoint, tmp_path / 'copy')}"))
    model.identity += " as the driver has it"
    asks = [Ask((Message("user", "Hello"),), Decoding(1, 1), (0,))]
    with pytest.raises(InputError, match="another version of the checkpoint"):
        collect(cluster.ClusterModel(model, started).sample(asks))

    def change(code):
        cluster._code.cache_clear()
        cluster._code.__wrapped__.__code__, before = code, cluster._code.__wrapped__.__code__
        return before

    (before,) = started.client.run(change, (lambda: "older").__code__, workers=started.workers()[:1]).values()
    with pytest.raises(UnfinishedError, match="another version of Demeanor"):
        run(f"hf/{checkpoint}", tmp_path, cluster=started.client, **KEYS)
    started.client.run(change, before)


def test_a_cluster_that_cannot_work_says_so(checkpoint, tmp_path):
    keys = KEYS | {"cluster_wait": 0.5}
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(UnfinishedError, match="cannot be reached"):
            run(f"hf/{checkpoint}", tmp_path, cluster=f"tcp://127.0.0.1:{closed.getsockname()[1]}", **keys)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.ERROR}
    with (
        distributed.LocalCluster(n_workers=0, **options) as empty,
        pytest.raises(UnfinishedError, match=r"no worker for 0\.5 s"),
    ):
        run(f"hf/{checkpoint}", tmp_path, cluster=empty.scheduler_address, **keys)
    with pytest.raises(InputError, match="has none"):
        run(player("sharp"), tmp_path, cluster="local")


@pytest.mark.parametrize("workers", [1, 2, 7, 500])
def test_a_worker_gets_few_personas_and_its_fair_share(workers):
    asks = [Ask((Message("user", f"{at % 6} {at}"),), Decoding(1, 1), ()) for at in range(300)]
    shares = [
        [ask for at, part in cluster.share_out(asks, workers) if at == worker for ask in part]
        for worker in range(workers)
    ]
    assert sorted(ask.order for share in shares for ask in share) == sorted(ask.order for ask in asks)
    assert max(map(len, shares)) - min(map(len, shares)) <= 1
    assert sum(len({ask.messages[0].content[0] for ask in share}) for share in shares) <= 6 + workers - 1
