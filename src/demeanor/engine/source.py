"""Where one model's replies come from: the store if it has them, and otherwise the model."""

import asyncio
import sqlite3
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from demeanor.engine.agent import Agent
from demeanor.engine.progress import Meter, Progress
from demeanor.errors import DemeanorError, Interrupted
from demeanor.models.hosted.model import HostedModel
from demeanor.store.purchases import Purchases, prompt_digest
from demeanor.store.records import Prompt
from demeanor.study.grid import Grid

Item = TypeVar("Item")


@dataclass
class Halt:
    """Why buying has stopped. Models that play each other share one."""

    cause: DemeanorError | None = None
    model: str = ""


class Source:
    """After a failure or Ctrl-C nothing more is bought, but the study plays on as far as stored replies reach."""

    def __init__(self, agent: Agent, purchases: Purchases, meter: Meter, halt: Halt) -> None:
        self.agent, self.purchases, self.meter, self._halt = agent, purchases, meter, halt
        self.identity = agent.model.identity
        self.bought = self.replayed = 0

    @property
    def failure(self) -> DemeanorError | None:
        cause, model = self._halt.cause, self._halt.model
        if cause and model != self.agent.title and not isinstance(cause, Interrupted):
            return DemeanorError(f"It stopped with {model}.")
        return cause

    def fail(self, error: DemeanorError) -> None:
        """The first cause stands."""
        if not self._halt.cause:
            self._halt.cause, self._halt.model = error, self.agent.title

    def addresses(self, prompts: Iterable[Prompt]) -> list[tuple[Prompt, bytes, int | None]]:
        """Each distinct object, its digest and its id in the store. New ones are stored unless buying has stopped."""
        distinct = {id(prompt): prompt for prompt in prompts}.values()
        digests = [(p, prompt_digest(self.identity, p)) for p in distinct]
        ids = {digest: self.purchases.find_prompt(digest) for _, digest in digests}
        if not self.failure:
            new = {digest: prompt for prompt, digest in digests if not ids[digest]}
            ids |= self.purchases.add_prompts(self.identity, new)
        return [(prompt, digest, ids[digest]) for prompt, digest in digests]

    async def buy(self, stream: AsyncIterator[Item], keep: Callable[[Item], None]) -> None:
        """`keep` stores an item, and may then raise to stop the buying."""
        task = asyncio.current_task()
        try:
            async for item in stream:
                try:
                    keep(item)
                except DemeanorError as error:
                    if not self.failure and task:
                        self.fail(error)
                        task.cancel()  # lets the model hand over what is in flight
                if not isinstance(self.agent.model, HostedModel):
                    await asyncio.sleep(0)  # a user's model may never await, and must still be stoppable
            if self.failure:
                await asyncio.sleep(0)  # takes delivery of that cancellation
        except DemeanorError as error:
            self.fail(error)
        except asyncio.CancelledError:
            self.fail(Interrupted("Interrupted."))
        except sqlite3.Error:
            raise
        except Exception as error:  # whatever goes wrong in one model, the others keep their results
            failure = DemeanorError(f"It failed with {type(error).__name__}: {error}")
            failure.__cause__ = error
            self.fail(failure)
        finally:
            if isinstance(stream, AsyncGenerator):
                await stream.aclose()


def open_sources(grid: Grid, agents: Sequence[Agent], purchases: Purchases, progress: Progress) -> list[list[Source]]:
    """In parties that run and stop together: one for each model, or one for all if any is another's opponent."""
    parties = []
    for party in [agents] if grid.rivals else [[agent] for agent in agents]:
        halt = Halt()
        parties.append([Source(agent, purchases, Meter(progress, agent.title), halt) for agent in party])
    return parties
