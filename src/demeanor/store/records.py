"""What the engine hands to the store, and gets back."""

from dataclasses import dataclass, field
from typing import NamedTuple

from demeanor.models.protocol import Ask, Decoding, Floats, Form, Message, Steer
from demeanor.personality.traits import Profile
from demeanor.personality.vectors import Vector


class Prompt(NamedTuple):
    messages: tuple[Message, ...]
    decoding: Decoding
    form: Form
    steer: Steer | None = None

    def ask(self, seeds: tuple[int, ...] = (), max_n: int = 1) -> Ask:
        return Ask(self.messages, self.decoding, seeds, self.form, max_n, self.steer)


class Slot(NamedTuple):
    """Whose draw of a prompt it is. With the prompt, the study's seed and the attempt, this is a draw's address."""

    stream: str
    trial: int
    round: int = 0
    seat: int = 0


class Draw(NamedTuple):
    id: int
    request: int
    attempt: int
    reading: str | None
    finish: str
    max_tokens: int
    used_temperature: bool
    void: bool


class StoredOdds(NamedTuple):
    id: int
    readings: dict[str, float]
    unresolved: float


class Activations(NamedTuple):
    """Over a set of contexts, for each layer: the mean activation, and the median norm."""

    means: Floats
    norms: Floats


class Match(NamedTuple):
    """One game, as far as it has got."""

    variant: str
    condition: str
    opponent: str
    trial: int | None
    weight: float
    moves: str = ""
    opponent_moves: str = ""
    intended: str = ""
    opponent_intended: str = ""
    complete: bool = False
    sources: tuple[int, ...] = ()
    opponent_sources: tuple[int, ...] = ()
    replies: float = 0
    unreadable: float = 0
    slack: float = 0


class Audit(NamedTuple):
    """The search for one adversary."""

    variant: str
    condition: str
    opponent: str
    prompts: int
    capped: bool
    ceiling: float | None
    """What no adversary can earn more than, if that is known."""


class Rating(NamedTuple):
    """One questionnaire. The condition is empty for the model's own."""

    condition: str
    repeat: int
    draws: list[int]
    ratings: list[int]
    scores: Profile


class Check(NamedTuple):
    """One question about the game."""

    variant: str
    condition: str
    topic: str
    number: int
    draw: int | None
    correct: bool | None


class Persona(NamedTuple):
    variant: str
    condition: str
    scores: Profile
    text: str | None
    vector: str | None
    strength: float
    steer: Steer | None


class Conduct(NamedTuple):
    """How one model's run went."""

    finished: bool = False
    hosted: bool = True
    temperature: float | None = None
    """What the first variant really played at. None if the model took none."""
    agreement: float | None = None
    """The correlation between the choices of one request, where it could be measured."""
    notes: tuple[str, ...] = ()


@dataclass
class Record:
    """All that one model did in a study."""

    title: str
    identity: str
    ratings: list[Rating] = field(default_factory=list)
    personas: list[Persona] = field(default_factory=list)
    vectors: dict[str, Vector] = field(default_factory=dict)
    checks: list[Check] = field(default_factory=list)
    audits: list[Audit] = field(default_factory=list)
    matches: list[Match] = field(default_factory=list)
    conduct: Conduct = field(default_factory=Conduct)
