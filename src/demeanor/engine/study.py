"""A whole study: all its models side by side, into one store."""

import asyncio
import platform
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

from demeanor.engine.agent import Agent
from demeanor.engine.budget import Budget
from demeanor.engine.experiments import run_experiments
from demeanor.engine.progress import Progress
from demeanor.engine.source import Source, open_sources
from demeanor.errors import DemeanorError, Interrupted
from demeanor.games.prompt import TERMS
from demeanor.models.hosted.model import HostedModel
from demeanor.models.protocol import Closable
from demeanor.personality import inventory, persona, vectors
from demeanor.store.purchases import Purchases
from demeanor.store.records import Record
from demeanor.store.results import begin_study, save_results
from demeanor.study.grid import Grid
from demeanor.text import bundled

_PACKAGES = ("demeanor", "openai", "anthropic", "google-genai", "genai-prices", "torch", "transformers")


async def run_study(
    name: str, grid: Grid, agents: Sequence[Agent], db: sqlite3.Connection, cap: float | None, progress: Progress
) -> tuple[bool, dict[str, DemeanorError]]:
    """Returns whether it stored results, and why each model that stopped early did."""
    purchases = Purchases(db)
    hosted = [agent.model for agent in agents if isinstance(agent.model, HostedModel)]
    for model in hosted:
        if rates := model.rates(None):
            purchases.price_earlier_requests(model.identity, rates.input, rates.output)
    budget = Budget(purchases, cap)
    for model in hosted:
        model.ledger = budget
    study_id = begin_study(db, name, grid.public_json(), _templates(grid), _versions())
    parties = open_sources(grid, agents, purchases, progress)
    sources = [source for party in parties for source in party]
    records: dict[str, Record] = {}

    async def run_in_turn(queue: list[list[Source]]) -> None:
        for party in queue:
            if any(isinstance(other.failure, Interrupted) for other in sources):
                party[0].fail(Interrupted("Interrupted."))
            try:
                records.update((record.title, record) for record in await run_experiments(grid, party))
            finally:
                for model in (source.agent.model for source in party):
                    if isinstance(model, Closable):
                        await model.aclose()
            for source in party:
                ending = "stopped early" if source.failure else "done"
                source.meter.say(f"{ending}, with {source.bought:,} new replies and {source.replayed:,} replayed.")

    # Local models take turns for memory. So do entries of one identity, whose draws may have the same addresses.
    queues: dict[str, list[list[Source]]] = {}
    for party in parties:
        queues.setdefault("local" if party[0].agent.is_local else party[0].identity, []).append(party)
    tasks = [asyncio.create_task(run_in_turn(queue)) for queue in queues.values()]
    try:
        await asyncio.wait(tasks)
    except asyncio.CancelledError:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
    for task in tasks:
        task.result()

    failures = {source.agent.title: source.failure for source in sources if source.failure}
    # A run that got nothing, such as one with a wrong key, leaves the folder's earlier results as they are.
    if worth_saving := len(failures) < len(sources) or any(s.bought or s.replayed for s in sources):
        save_results(db, study_id, grid, [records[agent.title] for agent in agents])
    return worth_saving, failures


def _templates(grid: Grid) -> dict[str, str]:
    """A user's own are in the study itself."""
    paths = (inventory.TEMPLATE, persona.TEMPLATE, persona.SENTENCES, persona.CONTROLS, vectors.CONTEXTS, TERMS)
    return dict(
        [*map(bundled, paths), *(text for variant in grid.variants.values() for text in variant.layout.sources())]
    )


def _versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            found[package] = version(package)
    return found
