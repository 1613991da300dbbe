"""Where one model's replies come from: the store if it has them, and otherwise the model."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from typing import TypeVar

from demeanor.engine.agent import Agent
from demeanor.engine.progress import Meter
from demeanor.errors import DemeanorError, Interrupted
from demeanor.models.protocol import Decoding, Message
from demeanor.store.purchases import Purchases, prompt_digest

Messages = tuple[Message, ...]
Item = TypeVar("Item")


class Source:
    """After a failure or Ctrl-C nothing more is bought, but the study plays on as far as stored replies reach."""

    def __init__(self, agent: Agent, purchases: Purchases, meter: Meter) -> None:
        self.agent, self.purchases, self.meter = agent, purchases, meter
        self.identity = agent.model.identity
        self.failure: DemeanorError | None = None
        self.bought = self.replayed = 0

    def prompts(self, decoding: Decoding, conversations: Sequence[Messages]) -> list[tuple[bytes, int | None]]:
        """Each one's digest and its id in the store. New ones are stored unless buying has stopped."""
        digests = [prompt_digest(self.identity, decoding, messages) for messages in conversations]
        ids = [self.purchases.find_prompt(digest) for digest in digests]
        if None in ids and not self.failure:
            new = (pair for pair, known in zip(zip(digests, conversations, strict=True), ids, strict=True) if not known)
            self.purchases.add_prompts(self.identity, decoding, new)
            ids = [known or self.purchases.find_prompt(digest) for digest, known in zip(digests, ids, strict=True)]
        return list(zip(digests, ids, strict=True))

    async def buy(self, stream: AsyncIterator[Item], keep: Callable[[Item], None]) -> None:
        """`keep` stores an item, and may then raise to stop the buying."""
        task = asyncio.current_task()
        try:
            async for item in stream:
                try:
                    keep(item)
                except DemeanorError as error:
                    if not self.failure and task:
                        self.failure = error
                        task.cancel()  # lets the model hand over what is in flight
            if self.failure:
                await asyncio.sleep(0)  # takes delivery of that cancellation
        except DemeanorError as error:
            self.failure = self.failure or error
        except asyncio.CancelledError:
            self.failure = self.failure or Interrupted("Interrupted.")
        finally:
            if isinstance(stream, AsyncGenerator):
                await stream.aclose()
