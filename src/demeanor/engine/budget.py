"""The hard cap on what a folder may ever spend."""

import asyncio

from demeanor.errors import BudgetError
from demeanor.models.protocol import Usage
from demeanor.store.purchases import Purchases


class Budget:
    """The Ledger of all hosted models in a run. A request counts at its worst until its answer says otherwise."""

    def __init__(self, purchases: Purchases, cap: float | None) -> None:
        self._purchases, self._cap = purchases, cap
        self._spent = purchases.spent()
        self._in_flight: dict[int, float] = {}
        self._settled = asyncio.Event()

    async def affordable(self, each: float, most: int) -> int:
        while self._cap is not None and each and (fits := int((self._cap - self._spent) / each)) < most:
            if self._in_flight:
                self._settled.clear()
                await self._settled.wait()
            elif fits > 0:
                return fits
            else:
                raise BudgetError(self._cap, self._spent, each)
        return most

    def book(self, identity: str, usage: Usage, cost: float | None) -> int:
        request = self._purchases.book(identity, usage, cost)
        self._in_flight[request] = cost or 0
        self._spent += cost or 0
        return request

    def settle(self, request: int, outcome: str, usage: Usage | None, cost: float | None) -> None:
        booked = self._in_flight.pop(request)
        self._settled.set()
        self._purchases.settle(request, outcome, usage, cost)
        if usage is not None:
            self._spent += (cost or 0) - booked
