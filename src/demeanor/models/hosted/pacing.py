"""One sending rate for all of a model's requests."""

import asyncio
import math
from collections import deque
from time import monotonic

SLOW_TO = 0.7
RECOVERY_SECONDS = 10


class Pacer:
    """No limit until the server refuses a request. Then everyone waits as told and resumes at 70% of the rate.

    The rate climbs back slowly at first and then ever faster, so it spends most of its time near a real limit and
    soon forgets a passing one.
    """

    def __init__(self) -> None:
        self._base_rate = math.inf
        self._slowed_at = -math.inf
        self._resume_at = 0.0
        self._next_at = 0.0
        self._last_second: deque[float] = deque()
        self._queue = asyncio.Lock()

    async def turn(self) -> float:
        """Waits until a request may go, and returns that time."""
        async with self._queue:
            while (wait := self._next_at - monotonic()) > 0:
                await asyncio.sleep(wait)
            now = monotonic()
            self._next_at = max(self._next_at, now - 0.01) + 1 / self._rate(now)  # sleeps overshoot
            self._last_second.append(now)
            while self._last_second[0] < now - 1:
                self._last_second.popleft()
            return now

    def slow_down(self, sent_at: float, retry_after: float | None) -> None:
        now = monotonic()
        if sent_at > self._slowed_at:  # requests that were already in flight tell nothing new
            self._base_rate = max(1 / 60, SLOW_TO * min(self._rate(now), len(self._last_second)))
            self._slowed_at = now
        pause = max(1.0, 1 / self._base_rate) if retry_after is None else retry_after
        self._resume_at = self._next_at = max(self._next_at, now + pause)

    def _rate(self, now: float) -> float:
        calm = min(max(now - self._resume_at, 0) / RECOVERY_SECONDS, 6)
        return self._base_rate * math.pow(2, calm**2)
