import json
import os
import subprocess
import sys
import urllib.request
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings
from servers import Anthropic, Google, OpenAI, Server

from demeanor.models.providers import PROVIDERS

pytest.register_assert_rewrite("players")

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests already run side by side

HERE = Path(__file__).parent

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_real_providers(monkeypatch):
    """A developer's own keys and endpoints never reach a test."""
    for name in list(os.environ):
        if name.startswith(
            ("OPENAI_", "ANTHROPIC_", "GOOGLE_", "GEMINI_", "AZURE_", "OPENROUTER_", "OLLAMA_", "VLLM_", "LLAMA")
        ):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def prompts():
    return json.loads((HERE / "data/prompts.json").read_text())


@pytest.fixture(scope="session")
def outside():
    """The folder of other people's data, which the project may check against but not ship."""
    if not (folder := os.environ.get("DEMEANOR_OUTSIDE_DATA")):
        pytest.skip("DEMEANOR_OUTSIDE_DATA is not set")
    return Path(folder)


@dataclass
class StandIn:
    process: subprocess.Popen
    url: str

    @property
    def port(self):
        return self.url.removesuffix("/v1").rpartition(":")[2]

    def stats(self):
        with urllib.request.urlopen(self.url.removesuffix("/v1") + "/stats") as response:
            return json.load(response)

    def stop(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()


@pytest.fixture
def standin(monkeypatch):
    """Starts a stand-in server with the given options, and points `openai/` at it."""
    started = []

    def start(*options):
        command = [sys.executable, HERE / "standin.py", "serve", "--seed", "1", *map(str, options)]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        started.append(StandIn(process, process.stdout.readline().strip()))
        monkeypatch.setenv("OPENAI_BASE_URL", started[-1].url)
        monkeypatch.setenv("OPENAI_API_KEY", "sk-test-secret")
        return started[-1]

    yield start
    for server in started:
        server.stop()


@pytest.fixture
def serve(monkeypatch):
    """Starts a scripted server for a provider, and points that provider's usual variables at it."""
    started = []

    def start(name):
        provider = PROVIDERS[name]
        started.append(Server({"openai": OpenAI, "anthropic": Anthropic, "google": Google}[provider.sdk]))
        path = {"openai": "/v1", "openrouter": "/api/v1"}.get(name, "")
        monkeypatch.setenv(provider.url_variable, started[-1].url + path)
        monkeypatch.setenv(provider.key_variables[-1], f"secret-of-{name}")
        return started[-1]

    yield start
    for server in started:
        server.stop()
