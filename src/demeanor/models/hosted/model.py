"""The adapter from a provider's single requests to the Model protocol."""

import asyncio
import heapq
import re
from collections.abc import AsyncIterator, Callable, Sequence
from functools import cache, partial
from importlib import import_module
from time import monotonic

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, wait_random_exponential

from demeanor.errors import DemeanorError, InputError
from demeanor.models.hosted.access import Access, find_access
from demeanor.models.hosted.endpoint import Completion, Endpoint, Fault, Request
from demeanor.models.hosted.money import Ledger, find_rates, worst_case
from demeanor.models.hosted.pacing import Pacer
from demeanor.models.protocol import Answer, Ask, Usage, stable_hash
from demeanor.models.providers import Provider, fixes_temperature
from demeanor.models.settings import ModelSettings

ATTEMPTS = 10
ATTEMPTS_TO_CONNECT = 3
PATIENCE_SECONDS = 900
"""How long rate limits may keep every request out before the run stops."""
GRACE_SECONDS = 10
"""How long a run that is stopping waits for replies that are already paid for."""

_ENDPOINTS = {"openai": "OpenAIEndpoint", "anthropic": "AnthropicEndpoint", "google": "GoogleEndpoint"}
_ABOUT_N = r"""^n$|(?:^|[\s'"`])n(?:[\s'"`=]|_cmpl|$)|candidate|completion choice"""
_NEVER_SENT = ("base_url", "api_key_env", "price", "max_n", "concurrency", "timeout")
_SPELLINGS = {"reasoning_effort": "effort|thinking", "max_tokens": "max_?(completion|output)?_?tokens"}
_BACKOFF = wait_random_exponential(multiplier=0.25, max=60)

_Job = tuple[tuple[int, ...], int, Ask]


class HostedModel:
    ledger: Ledger

    def __init__(self, settings: ModelSettings, provider: Provider) -> None:
        self.settings = settings
        self.sends_temperature = not fixes_temperature(settings)
        self._access = find_access(settings, provider)
        self.identity = f"{settings.provider}/{stable_hash(settings.model, self._access.public_url):016x}"
        self.rates = cache(partial(find_rates, settings))
        self.max_n = 128 if provider.takes_n else 1
        module = import_module(f"demeanor.models.hosted.{provider.sdk}")
        self._connect: Callable[[ModelSettings, Access, float], Endpoint] = getattr(module, _ENDPOINTS[provider.sdk])
        self._endpoint: Endpoint | None = None
        self._concurrency = settings.concurrency or (8 if provider.self_hosted and settings.provider != "vllm" else 64)
        self._timeout = settings.timeout or (900 if settings.service_tier == "flex" or provider.self_hosted else 300)
        self._pacer = Pacer()
        self._answered = 0
        self._most_choices = 1
        self._heard_at = monotonic()
        self._sending: set[asyncio.Task[None] | None] = set()

    async def aclose(self) -> None:
        if self._endpoint:
            await self._endpoint.aclose()

    async def sample(self, asks: Sequence[Ask]) -> AsyncIterator[Answer]:
        """On a failure or a cancellation nothing more is sent, but the replies in flight are still handed over."""
        # Seeds are hashes, so taking the lowest first mixes the conditions in time.
        jobs: list[_Job] = sorted((ask.seeds, index, ask) for index, ask in enumerate(asks))
        results: asyncio.Queue[Answer | asyncio.Task[None]] = asyncio.Queue()
        workers: set[asyncio.Task[None]] = set()
        stop: BaseException | None = None
        halted = asyncio.Event()
        self._heard_at = monotonic()
        try:
            while workers or (jobs and not stop):
                # The first request goes alone, and each answer makes room for four more.
                room = min(self._concurrency, 1 + 4 * self._answered) - len(workers)
                for _ in range(0 if stop else min(room, len(jobs))):
                    worker = asyncio.create_task(self._work(jobs, results, halted))
                    worker.add_done_callback(results.put_nowait)
                    workers.add(worker)
                try:
                    result = await results.get()
                except asyncio.CancelledError as cancelled:
                    stop = cancelled
                    for worker in workers:
                        asyncio.get_running_loop().call_later(GRACE_SECONDS, worker.cancel)
                else:
                    if isinstance(result, Answer):
                        yield result
                        continue
                    workers.remove(result)
                    error = None if result.cancelled() else result.exception()
                    stop = stop or error
                if stop:
                    halted.set()
                    for worker in workers - self._sending:
                        worker.cancel()
            if stop:
                raise stop
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.gather(*workers, return_exceptions=True)

    async def _work(
        self, jobs: list[_Job], results: "asyncio.Queue[Answer | asyncio.Task[None]]", halted: asyncio.Event
    ) -> None:
        retrying = AsyncRetrying(
            retry=retry_if_exception(lambda error: isinstance(error, Fault) and error.transient),
            wait=_backoff,
            stop=lambda state: halted.is_set() or state.attempt_number >= self._attempts(state),
            reraise=True,
        )
        while jobs and not halted.is_set():
            seeds, index, ask = heapq.heappop(jobs)
            n = min(ask.max_n, self.max_n)
            if seeds[n:]:
                heapq.heappush(jobs, (seeds[n:], index, ask))
            answer: Answer | None
            try:
                answer = await retrying(self._request, ask, seeds[:n])
            except Fault as fault:
                halted.set()
                raise self._explain(fault) from fault
            if missing := seeds[len(answer.replies) if answer else 0 : n]:
                heapq.heappush(jobs, (missing, index, ask))
            if answer:
                results.put_nowait(answer)
                await asyncio.sleep(0)  # so that it is stored before this worker buys more

    def _attempts(self, state: RetryCallState) -> int:
        return ATTEMPTS if self._answered or _fault(state).kind == "server" else ATTEMPTS_TO_CONNECT

    async def _request(self, ask: Ask, seeds: tuple[int, ...]) -> Answer | None:
        """One request, for as many of the seeds as the server and the budget allow. None means: ask again."""
        sent_at = await self._pacer.turn()
        rates, n = self.rates(None), min(len(seeds), self.max_n)
        if rates:
            n = await self.ledger.affordable(rates.ceiling(worst_case(ask, 1)), n)
        temperature = ask.decoding.temperature if self.sends_temperature or ask.decoding.temperature_written else None
        request, worst = Request(ask.messages, ask.decoding, temperature, n, seeds[0]), worst_case(ask, n)
        entry = self.ledger.book(self.identity, worst, rates.ceiling(worst) if rates else None)
        try:
            completion = await self._send(request)
        except Fault as fault:
            self.ledger.settle(entry, fault.kind, None if fault.may_be_billed else Usage(0, 0), 0)
            if self._adapts(fault, request, sent_at):
                return None
            raise
        except asyncio.CancelledError:
            self.ledger.settle(entry, "abandoned", None, None)
            raise
        usage, billed = completion.usage, self.rates(completion.tier)
        self.ledger.settle(entry, "answered", usage, billed.cost(usage) if billed and usage else None)
        self._answered += 1
        self._heard_at = monotonic()
        self._most_choices = max(self._most_choices, len(completion.replies))
        if len(completion.replies) < n:
            self.max_n = min(self.max_n, self._most_choices)
        replies = dict(zip(seeds[:n], completion.replies, strict=False))
        served_by = completion.served_by and re.sub(r"^(?:[/~.]|\w:\\).*[/\\]", "", completion.served_by)  # a path
        return Answer(ask, replies, usage, served_by, temperature is not None, entry)

    async def _send(self, request: Request) -> Completion:
        self._endpoint = self._endpoint or self._connect(self.settings, self._access, self._timeout)
        self._sending.add(task := asyncio.current_task())
        try:
            completion = await self._endpoint.send(request)
        finally:
            self._sending.remove(task)
        if not completion.replies:
            raise Fault("malformed", "the answer holds no choices")
        return completion

    def _adapts(self, fault: Fault, request: Request, sent_at: float) -> bool:
        """Learns from a refusal, and says whether the next request can do better."""
        if fault.kind == "rate_limit":
            self._pacer.slow_down(sent_at, fault.retry_after)
            return monotonic() + (fault.retry_after or 0) - self._heard_at < PATIENCE_SECONDS
        if request.n > 1 and fault.concerns(_ABOUT_N):
            stated = [int(number) for number in re.findall(r"\b\d{1,3}\b", fault.message) if int(number) < request.n]
            refuses_any = re.search(r"unsupported|not supported|unknown|not enabled", fault.message, re.IGNORECASE)
            self.max_n = min(self.max_n, max(stated, default=1 if refuses_any else request.n // 2) or 1)
            return True
        ours_to_drop = not (request.decoding.temperature_written or self._answered)
        if request.temperature is not None and ours_to_drop and fault.concerns("temperature"):
            self.sends_temperature = False
            return True
        return False

    def _explain(self, fault: Fault) -> DemeanorError:
        written = [key for key in self.settings.written() if key not in _NEVER_SENT]
        written += [*(self.settings.extra or {}), *(["temperature"] if fault.concerns("temperature") else [])]
        named = [key for key in written if fault.concerns(_SPELLINGS.get(key, rf"\b{re.escape(key)}\b"))]
        suspects = " or ".join(map(repr, dict.fromkeys(named or written)))
        what, remedy = {
            "key": ("The API key was refused", self._access.key_remedy),
            "quota": ("The account's quota is used up", "Add credit or raise the quota."),
            "not_found": (f"{self._access.public_url} has no model {self.settings.model!r}", "Check the name."),
            "rejected": ("The request was refused", f"Change or remove {suspects}." if suspects else ""),
            "rate_limit": ("The rate limit lets nothing through", "Wait, or lower max_n or max_tokens."),
        }.get(fault.kind, (f"{self._access.public_url} keeps failing", "Check the address, or try again later."))
        wrong_input = bool(named) or (fault.kind in ("key", "not_found", "rejected") and not self._answered)
        message = f"{what} ({self._access.redact(fault.message)[:400]}). {remedy}"
        return (InputError if wrong_input else DemeanorError)(message.strip())


def _fault(state: RetryCallState) -> Fault:
    fault = state.outcome and state.outcome.exception()
    assert isinstance(fault, Fault)
    return fault


def _backoff(state: RetryCallState) -> float:
    return max(_BACKOFF(state), min(_fault(state).retry_after or 0, PATIENCE_SECONDS))
