"""Time and memory of every bundled study and command, as it ships and at ten times its size, with the report.

The model answers in no time, so this is all Demeanor's own work.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import TESTS, measure, standin_server

from demeanor.study.loading import bundled_studies, load_study

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("studies", nargs="*", default=bundled_studies())
parser.add_argument("--larger", nargs="*", default=["trials", "rounds", "conditions"], help="what to multiply by ten")
options = parser.parse_args()


def larger(study):
    grid = load_study(study, {})
    count = 10 * sum(len(variant.conditions) for variant in grid.variants.values()) - len(grid.study.conditions)
    more = [f"C-{1.01 + at / 100:.2f}+N-2" for at in range(count // (3 if study == "tournament" else 1))]
    return {
        "trials": {"trials": 10 * grid.study.trials},
        "rounds": {"game.rounds": 10 * grid.first.game.rounds},
        "conditions": {"conditions": [condition.name for condition in grid.study.conditions] + more},
    }


def python(study, keys, folder=None):
    code = f"import sys; sys.path.append({str(TESTS)!r}); import players; "
    return measure(
        "-c", f"{code} players.run(players.Anything(), 'run', {study!r}, report=True, **{keys!r})", folder=folder
    )


def shown(took):
    return f"{took.seconds:.1f} s, {took.megabytes:.0f} MB"


for command in ("--help", "list", "init"):
    print(f"demeanor {command}: {min(measure('-m', 'demeanor', command).seconds for _ in range(3)):.2f} s")
with standin_server(), TemporaryDirectory() as folder:
    paper = ["run", "paper", "-m", "openai/diffuse"]
    for command in ([*paper, "--dry-run"], paper, paper, ["report", "runs/paper"]):
        print(f"demeanor {' '.join(command)}: {shown(measure('-m', 'demeanor', *command, folder=folder))}", flush=True)
    print(f"report.html: {Path(folder, 'runs/paper/report.html').stat().st_size / 1e6:.1f} MB")
for study in options.studies:
    print(f"{study}: {shown(usual := python(study, {}))}", flush=True)
    for name in options.larger:
        took = python(study, larger(study)[name])
        print(
            f"  10x the {name}: {shown(took)} "
            f"({took.seconds / usual.seconds:.1f}x, {took.megabytes / usual.megabytes:.1f}x)",
            flush=True,
        )
