"""What the benchmarks share."""

import json
import os
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

TESTS = Path(__file__).parents[1] / "tests"
sys.path.append(str(TESTS))


class Took(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    """Of the largest process."""
    output: str


def measure(*arguments, folder=None):
    """Runs Python in a new process and, unless one is given, a new folder."""
    with TemporaryDirectory() as scratch:
        start = time.perf_counter()
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        process = subprocess.Popen([sys.executable, *map(str, arguments)], cwd=folder or scratch, text=True, **streams)
        output = process.stdout.read()
        _, status, used = os.wait4(process.pid, 0)
        if status:
            sys.exit(output)
        megabytes = used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
        return Took(time.perf_counter() - start, used.ru_utime + used.ru_stime, megabytes, output)


@contextmanager
def standin_server(*options):
    """Points `openai/` at a stand-in, and yields a function that reads its counts."""
    command = [sys.executable, TESTS / "standin.py", "serve", "--seed", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        url = server.stdout.readline().strip()
        os.environ |= {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "none"}
        try:
            yield lambda: json.load(urllib.request.urlopen(url.removesuffix("/v1") + "/stats"))
        finally:
            server.kill()
