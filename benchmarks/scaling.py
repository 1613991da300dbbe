"""Time and memory of the paper's study on the stand-in, through the command line and the Python API."""

from pathlib import Path
from tempfile import TemporaryDirectory

from harness import measure, standin_server

WAYS = {
    "CLI": lambda trials: ["-m", "demeanor", "run", "paper", "-m", "openai/diffuse", "--set", f"trials={trials}"],
    "API": lambda trials: ["-c", f"import demeanor; demeanor.run('paper', models='openai/diffuse', trials={trials})"],
}

print(f"demeanor --help: {min(measure('-m', 'demeanor', '--help').seconds for _ in range(5)):.2f} s")
with standin_server():
    for way, command in WAYS.items():
        small, large = (measure(*command(trials)) for trials in (100, 1000))
        print(
            f"{way}: 100 trials {small.seconds:.1f} s, {small.megabytes:.0f} MB; "
            f"1,000 trials {large.seconds:.1f} s, {large.megabytes:.0f} MB "
            f"({large.seconds / small.seconds:.1f}x the time, {large.megabytes / small.megabytes:.1f}x the memory)",
            flush=True,
        )
    with TemporaryDirectory() as folder:
        models = [f"openai/{name}" for name in ("sharp", "diffuse", "endgame")]
        measure("-c", f"import demeanor; demeanor.run('paper', models={models}, report=False)", folder=folder)
        took = measure("-m", "demeanor", "report", "runs/paper", folder=folder)
        size = Path(folder, "runs/paper/report.html").stat().st_size
        print(f"Report on three models: {took.seconds:.1f} s, and a page of {size / 1e6:.1f} MB")
