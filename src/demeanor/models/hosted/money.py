"""What requests cost, and the book that they are entered in."""

from dataclasses import dataclass
from typing import Protocol

import genai_prices

from demeanor.models.protocol import Ask, Usage
from demeanor.models.providers import PROVIDERS
from demeanor.models.settings import ModelSettings

MESSAGE_OVERHEAD = 64


@dataclass(frozen=True)
class Rates:
    """US dollars for a million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float

    def cost(self, usage: Usage) -> float:
        fresh = max(0, usage.input - usage.cache_read - usage.cache_write)
        cached = usage.cache_read * self.cache_read + usage.cache_write * self.cache_write
        return (fresh * self.input + cached + usage.output * self.output) / 1e6

    def ceiling(self, usage: Usage) -> float:
        """The cost if caching does its worst."""
        return (usage.input * max(self.input, self.cache_write) + usage.output * self.output) / 1e6


def find_rates(settings: ModelSettings, tier: str | None = None) -> Rates | None:
    """The study's own price, or else the one in the installed genai-prices. None if neither knows."""
    if price := settings.price:
        return Rates(price.input, price.output, price.input, price.input)
    if settings.provider not in PROVIDERS:
        return None
    if PROVIDERS[settings.provider].self_hosted:
        return Rates(0, 0, 0, 0)

    def rate(**tokens: int) -> float:
        context = {"service_tier": tier} if tier else None
        usage = genai_prices.Usage(**tokens)
        price = genai_prices.calc_price(usage, settings.model, provider_id=settings.provider, price_context=context)
        return float(price.total_price) * 1000

    try:
        return Rates(
            rate(input_tokens=1000),
            rate(output_tokens=1000),
            rate(input_tokens=1000, cache_read_tokens=1000),
            rate(input_tokens=1000, cache_write_tokens=1000),
        )
    except LookupError:
        return None


def worst_case(ask: Ask, n: int) -> Usage:
    """A token for each byte, the input billed again for each choice, and every choice run to the cap."""
    prompt = sum(len(message.content.encode()) + MESSAGE_OVERHEAD for message in ask.messages)
    return Usage(n * (prompt + len(ask.decoding.extra)), n * ask.decoding.max_tokens)


class Ledger(Protocol):
    async def affordable(self, each: float, most: int) -> int:
        """How many draws at this cost the budget can cover, at least 1. May wait for other requests to settle."""

    def book(self, identity: str, usage: Usage, cost: float | None) -> int:
        """Stores a request's worst case as spent, before it is sent."""

    def settle(self, request: int, outcome: str, usage: Usage | None, cost: float | None) -> None:
        """Replaces the worst case by what is now known. With no usage, it stands."""
