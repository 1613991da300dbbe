"""Time and memory of every bundled study and command, as it ships and at ten times its size.

The model answers in no time, so this is all Demeanor's own work. The Python API has the stand-in in its own process,
and the command line reaches it through the OpenAI SDK. A server has no activations, so `activation` has no `run`.
"""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import TESTS, measure, standin_server

from demeanor.study.bundled import bundled_studies
from demeanor.study.loading import load_study

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("studies", nargs="*", default=bundled_studies())
parser.add_argument("--sizes", nargs="*", default=["usual", "trials", "rounds", "conditions"], help="what is tenfold")
options = parser.parse_args()


def sizes(study):
    grid = load_study(study, {})
    agents = sum(len(variant.conditions) for variant in grid.variants.values())
    count = round(agents * (10**0.5 if study == "tournament" else 10)) - agents  # there each is an opponent too
    more = [f"C-{1 + at % 40 / 10:.1f}+N-{1.1 + at // 40 / 10:.1f}" for at in range(count)]  # no two print alike
    changes = {
        "usual": {},
        "trials": {"trials": 10 * grid.study.trials},
        "rounds": {"game.rounds": 10 * grid.first.game.rounds},
        "conditions": {"conditions": [condition.name for condition in grid.study.conditions] + more},
    }
    return {f"10x the {name}" if changes[name] else "as it ships": changes[name] for name in options.sizes}


def timings(study, keys, folder):
    code = f"import sys; sys.path.append({str(TESTS)!r}); import players"
    run = f"players.run(players.Anything(), 'api', {study!r}, report=True, **{keys!r})"
    commands = {"run()": ["-c", f"{code}; {run}"], "report": ["-m", "demeanor", "report", "api"]}
    if not any(condition.vector for condition in load_study(study, {}).cast()):
        settings = [f"--set={key}={json.dumps(value)}" for key, value in keys.items()]
        hosted = ["-m", "demeanor", "run", study, "-m", "openai/anything", *settings]
        commands |= {"run --dry-run": [*hosted, "--dry-run"], "run": hosted} | ({} if keys else {"run again": hosted})
    return {name: measure(*words, folder=folder) for name, words in commands.items()}


for command in ("--help", "list", "init"):
    print(f"demeanor {command}: {min(measure('-m', 'demeanor', command).seconds for _ in range(3)):.2f} s")
for study in options.studies:
    for size, keys in sizes(study).items():
        with standin_server() as counts, TemporaryDirectory() as folder:
            took, page = timings(study, keys, folder), Path(folder, "api/report.html").stat().st_size
            each = "; ".join(f"{name} {x.seconds:.1f} s, {x.megabytes:.0f} MB" for name, x in took.items())
            print(
                f"{study}, {size}: {each}; {counts().get('requests', 0):,} requests; page {page / 1e6:.1f} MB",
                flush=True,
            )
