"""Two single-thread workers against one, and a projection from counted tokens for many."""

import logging
import time
from tempfile import TemporaryDirectory

import distributed
from local import Recorder
from players import PROFILE, run

from demeanor.models import cluster
from demeanor.models.local.checkpoint import Checkpoint
from demeanor.models.local.passes import Query
from demeanor.models.local.trie import Trie
from demeanor.models.settings import ModelSettings

SMALL, LARGE = "hf/HuggingFaceTB/SmolLM2-360M-Instruct", "hf/HuggingFaceTB/SmolLM3-3B"
GPU_CACHE = 262_144


def computed():
    return sum(model.passes.computed for model in cluster._LOADED.values() if model.passes)


def play(workers):
    """Seconds and tokens, on workers that have loaded the model."""
    options = cluster.LOOPBACK | {"n_workers": workers, "threads_per_worker": 1, "silence_logs": logging.ERROR}
    del options["dashboard"]
    with distributed.LocalCluster(memory_limit=0, **options) as started, distributed.Client(started) as client:
        client.run(exec, "from demeanor.models import cluster\nasync def keep(_): pass\ncluster._keep_only = keep", {})
        keys = PROFILE | {"cluster": client, "conditions": "E-1,E-5,A-1,A-5", "trials": 20, "game.rounds": 5}
        with TemporaryDirectory() as folder:
            run(SMALL, folder, **keys | {"conditions": "told-cooperate,told-defect", "trials": 1, "game.rounds": 1})
            before, start = sum(client.run(computed).values()), time.perf_counter()
            run(SMALL, folder, **keys)
            return time.perf_counter() - start, sum(client.run(computed).values()) - before


def project(rounds, workers):
    """All tokens, and those of the busiest worker in each round, since a round waits for its last task."""
    caches, total, longest = [Trie(GPU_CACHE) for _ in range(workers)], 0, 0
    for number, queries in enumerate(rounds):
        work = [0] * workers
        for worker, asks in cluster.share_out(list(queries), workers):
            caches[worker].round = number
            for ask in asks:
                ((path, filled),) = caches[worker].insert([queries[ask]])
                work[worker] += len(path) - filled
        total, longest = total + sum(work), longest + max(work)
    return total, longest


if __name__ == "__main__":
    (one, few), (two, more) = play(1), play(2)
    print(
        f"1 worker: {one:.0f} s, {few:,} tokens\n"
        f"2 workers: {two:.0f} s ({one / two:.2f}x), {more:,} ({more / few - 1:+.1%})",
        flush=True,
    )

    with TemporaryDirectory() as folder:
        run(recorder := Recorder(), folder, **PROFILE)
    checkpoint, rounds = Checkpoint(ModelSettings(name=LARGE)), []
    for asks in recorder.rounds:
        prompts = checkpoint.encode(checkpoint.render([ask.messages for ask in asks]))
        rounds.append({ask: Query(tuple(tokens), 1) for ask, tokens in zip(asks, prompts, strict=True)})
    alone, _ = project(rounds, 1)
    limit = alone / sum(max(len(query.tokens) for query in queries.values()) for queries in rounds)
    print(
        f"Projection for the full study: {alone:,} tokens on 1 worker, and {limit:.0f}x with a worker for each prompt"
    )
    for workers in (8, 64):
        total, longest = project(rounds, workers)
        print(f"  {workers} workers: {total / alone - 1:+.0%} tokens, {alone / longest:.1f}x as fast")
