"""One request to a provider, and the ways that it can fail."""

import json
import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Literal, Protocol

import aiohttp

from demeanor.models.protocol import Decoding, Message, Reply, Usage


@dataclass(frozen=True, slots=True)
class Request:
    messages: tuple[Message, ...]
    decoding: Decoding
    temperature: float | None
    """What to send in place of the decoding's own. None leaves the field out."""
    n: int
    seed: int


@dataclass(frozen=True, slots=True)
class Completion:
    replies: list[Reply]
    usage: Usage | None = None
    served_by: str | None = None
    tier: str | None = None


class Endpoint(Protocol):
    async def send(self, request: Request) -> Completion:
        """Sends once, with no retry. Raises Fault for whatever the provider or the network does wrong."""

    async def aclose(self) -> None: ...


Kind = Literal[
    "rate_limit", "quota", "key", "not_found", "rejected", "server", "unreachable", "timeout", "connection", "malformed"
]

_EMPTY_QUOTA = re.compile(
    r"insufficient_quota|enforced_spend_limit|billing_hard_limit|billing_error|credit balance is too low|PerDay"
)


class Fault(Exception):
    def __init__(self, kind: Kind, message: str, param: str | None = None, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.kind, self.message, self.param, self.retry_after = kind, message, param, retry_after

    @property
    def transient(self) -> bool:
        return self.kind in ("server", "unreachable", "timeout", "connection", "malformed")

    @property
    def may_be_billed(self) -> bool:
        """The provider may have done the work, and never said that it had not."""
        return self.kind in ("timeout", "connection", "malformed")

    def concerns(self, pattern: str) -> bool:
        return self.kind == "rejected" and bool(re.search(pattern, self.param or self.message, re.IGNORECASE))


def http_fault(status: int, body: object, headers: Mapping[str, str]) -> Fault:
    """Sorts an error response. All three protocols put a `message` in an object, most under `error`."""
    error = body.get("error", body) if isinstance(body, dict) else body
    fields = error if isinstance(error, dict) else {}
    whole = json.dumps(body, default=str)
    kind: Kind = "rejected"
    if status == 402 or _EMPTY_QUOTA.search(whole):
        kind = "quota"
    elif status == 429:
        kind = "rate_limit"
    elif status in (401, 403) or "API_KEY_INVALID" in whole:
        kind = "key"
    elif status == 404:
        kind = "not_found"
    elif status in (408, 502, 504, 524):
        kind = "timeout"
    elif status >= 500 or status == 409:
        kind = "server"
    message = " ".join(str(fields.get("message") or error).split())
    return Fault(kind, f"HTTP {status}: {message}", str(fields.get("param") or "") or None, _wait(headers, whole))


def transport_fault(error: BaseException) -> Fault:
    """Sorts by what aiohttp raised, since one SDK reports a refused or dropped connection as a time-out."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, aiohttp.ClientError | TimeoutError):
        cause = cause.__cause__
    if isinstance(cause, TimeoutError):
        return Fault("timeout", "no answer in time")
    return Fault(
        "unreachable" if isinstance(cause, aiohttp.ClientConnectorError) else "connection", str(cause or error)
    )


def _wait(headers: Mapping[str, str], body: str) -> float | None:
    """Seconds that the server asks for: in either header, or in the body as Gemini does."""
    in_body = re.search(r'"retryDelay": "([\d.]+)s"', body)
    after = headers.get("retry-after") or (in_body[1] if in_body else "")
    for text, unit in ((headers.get("retry-after-ms", ""), 0.001), (after, 1)):
        with suppress(ValueError):
            if math.isfinite(seconds := float(text) * unit):
                return seconds
    with suppress(ValueError):
        return parsedate_to_datetime(after).timestamp() - time.time()
    return None
