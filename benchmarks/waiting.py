"""The share of a hosted run in which no request is in flight, so that the user is waiting for Demeanor alone."""

import argparse

from harness import measure, standin_server

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("studies", nargs="*", default=["paper", "dose", "audit", "wording", "tournament", "quick"])
parser.add_argument("--latency", default="0.5", help="seconds that the server takes over a request")
options = parser.parse_args()

for study in options.studies:
    with standin_server("--latency", options.latency) as counts:
        whole = measure("-m", "demeanor", "run", study, "-m", "openai/anything").seconds
        own = whole - counts()["busy_seconds"]
        print(f"{study}: {own:.1f} of {whole:.0f} s ({own / whole:.0%})", flush=True)
