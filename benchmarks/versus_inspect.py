"""Input tokens and client CPU for the paper's study on the stand-in, here and as an Inspect task."""

import argparse
from pathlib import Path

from harness import measure, standin_server

OURS = """
import time, openai
from demeanor import run
start = time.process_time()
run("paper", models="openai/{}", report=False, progress=False)
print(time.process_time() - start)
"""

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--inspect-trials", type=int, default=10, help="its cost a move is scaled up to 100 trials")
trials = parser.parse_args().inspect_trials


def cost(options, *command):
    with standin_server(*options) as stats:
        cpu = float(measure(*command).output.split()[-1])
        return stats()["input_tokens"], cpu


for player, ways in {"diffuse": [(), ("--ignore-n",)], "sharp": [()]}.items():
    task = Path(__file__).with_name("inspect_task.py").resolve()
    their_tokens, their_cpu = (value * 100 / trials for value in cost((), task, player, trials))
    for options in ways:
        tokens, cpu = cost(options, "-c", OURS.format(player))
        print(
            f"{' '.join([player, *options])}: {tokens / 1e6:.1f}M input tokens against {their_tokens / 1e6:.1f}M "
            f"({their_tokens / tokens:.2f}x fewer); {cpu / 60:.3f} ms of CPU a move against {their_cpu / 60:.2f} "
            f"({their_cpu / cpu:.1f}x less)",
            flush=True,
        )
