"""What the engine asks of a model, and what it gets back."""

import hashlib
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Finish = Literal["stop", "length", "refusal", "filtered"]


class Message(NamedTuple):
    role: Literal["system", "user"]
    content: str


@dataclass(frozen=True)
class Decoding:
    """How to sample. `extra` is a JSON object of further request fields."""

    temperature: float
    max_tokens: int
    reasoning_effort: str | None = None
    verbosity: str | None = None
    extra: str = "{}"
    temperature_written: bool = False
    """The user asked for this temperature, so a model that cannot take it must fail."""


class Form(Protocol):
    """The shape that a reply should have. A model may use it to save work, never to steer a reply."""

    @property
    def tokens(self) -> int:
        """Room enough for a reply in this form, hidden reasoning apart."""

    @property
    def key(self) -> str:
        """Part of a draw's address, where one prompt could be read in several ways. Empty for the usual way."""

    def __hash__(self) -> int: ...

    def read(self, text: str, cut_off: bool) -> str | None:
        """What the reply says, or None if it is unreadable."""

    def drafts(self, text: str) -> Sequence[str]:
        """Text that is likely to follow the start of a reply."""

    def settled(self, text: str) -> bool:
        """Whether a reply that starts so needs no more tokens."""


@dataclass(frozen=True)
class Steer:
    """What to add to the residual stream at every token, after each of some layers."""

    key: str
    """Stands for the vector and its strength, in caches and in a draw's address."""
    offsets: Mapping[int, Floats] = field(compare=False)


@dataclass(frozen=True, slots=True)
class Ask:
    """One prompt, and a seed for each independent draw that is wanted of it."""

    messages: tuple[Message, ...]
    decoding: Decoding
    seeds: tuple[int, ...]
    form: Form | None = None
    max_n: int = 1
    """The most draws that one request to a server may carry."""
    steer: Steer | None = None

    @property
    def order(self) -> tuple[str, tuple[Message, ...]]:
        """Sorting by this puts asks that can share a prefix side by side."""
        return self.steer.key if self.steer else "", self.messages


class Reply(NamedTuple):
    text: str
    finish: Finish = "stop"


class Usage(NamedTuple):
    """Tokens. Input includes cached tokens and output includes reasoning."""

    input: int
    output: int
    reasoning: int = 0
    cache_read: int = 0
    cache_write: int = 0


@dataclass(frozen=True, slots=True)
class Answer:
    """The replies of one request, by seed. An ask may be answered in several parts."""

    ask: Ask
    replies: Mapping[int, Reply]
    usage: Usage | None = None
    served_by: str | None = None
    """The name that the model gave for itself."""
    used_temperature: bool = True
    request: int | None = None
    """The ledger's entry, for a request that was booked before it was sent."""


@dataclass(frozen=True, slots=True)
class Odds:
    """The probability that a whole reply has each reading, and the mass that was not followed to its end."""

    ask: Ask
    readings: Mapping[str, float]
    unresolved: float = 0.0


@runtime_checkable
class Model(Protocol):
    @property
    def identity(self) -> str:
        """Draws are reused only under the same identity, so it must change whenever the model does."""

    def sample(self, asks: Sequence[Ask]) -> AsyncIterator[Answer]:
        """Answers every seed of every ask, as the replies arrive."""


@runtime_checkable
class Weigher(Protocol):
    """A model whose probabilities can be read."""

    def weigh(self, asks: Sequence[Ask]) -> AsyncIterator[Odds]: ...


@runtime_checkable
class Steerable(Protocol):
    """A model whose activations can be read, and which applies an ask's `steer`."""

    def shape(self) -> tuple[int, int]:
        """How many layers it has and how wide they are, without loading weights."""

    def activations(self, conversations: Sequence[tuple[Message, ...]]) -> AsyncIterator[Floats]:
        """For each conversation in turn, every layer's output at the token where the reply would start."""


@runtime_checkable
class Closable(Protocol):
    """A model that holds connections or weights."""

    async def aclose(self) -> None: ...


def stable_hash(*parts: object) -> int:
    """62 bits that depend only on the parts, on any machine. A server may add a choice's index without overflow."""
    return int.from_bytes(hashlib.blake2b("\x1f".join(map(str, parts)).encode(), digest_size=8).digest()) >> 2
