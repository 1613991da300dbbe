"""A study's opponents: scripts, other agents, and the audit's adversaries."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Annotated, Literal, Self

from pydantic import Field, PlainSerializer, model_validator

from demeanor.errors import InputError, unknown
from demeanor.games.best_response import BestResponse
from demeanor.games.game import Game
from demeanor.games.prompt import SPEECHES, Speech
from demeanor.games.strategies import OPPONENTS, Script, Strategy, any_game, memory_one, sequence, short_memory
from demeanor.models.settings import ModelSettings, Section
from demeanor.personality.conditions import Condition
from demeanor.study.conditions import Conditions, parsed
from demeanor.study.fields import Chance, distinct

MAX_OPPONENTS = 200
ADVERSARY = "adversary"
Words = Annotated[str, Field(min_length=1, max_length=5000)]


class MemoryOneSection(Section):
    first: Chance
    """P(Cooperate) in round 1."""
    CC: Chance
    """After both cooperated."""
    CD: Chance
    """After it cooperated and the agent defected."""
    DC: Chance
    """After it defected and the agent cooperated."""
    DD: Chance
    """After both defected."""


class OpponentSection(Section):
    name: str = Field(min_length=1, max_length=200)
    """Alone, it is anything that `plays` takes, a model, or `conditions` for each of them. It may end in `+MESSAGE`."""
    plays: str | None = None
    """A bundled strategy, a condition, or `self`: the agent's own condition."""
    model: str | None = None
    """Which of the study's models plays that condition. By default the agent's own."""
    sequence: str | None = Field(None, pattern=r"^[CDcd]+$", max_length=100)
    """Moves such as `CCD`, which repeat."""
    memory_one: MemoryOneSection | None = None
    """Or its chances of cooperating."""
    function: Annotated[Callable[[str, str], object], PlainSerializer(lambda _: "Python")] | None = None
    """Or, from Python, a function of its own moves and the agent's."""
    message: Speech | None = None
    """A bundled message that it sends before each round."""
    says: Words | Annotated[list[Words], Field(min_length=1)] | None = None
    """Or your own text. A list has one for each round, and repeats."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(x is not None for x in (self.plays or self.model, self.sequence, self.memory_one, self.function)) > 1:
            raise ValueError(f"{self.name!r} may have only one of plays or model, sequence, memory_one and function")
        if self.message and self.says:
            raise ValueError(f"{self.name!r} may have message or says, not both")
        return self

    def with_titles(self, titles: Mapping[str, str]) -> Self:
        """A model's name may hold a path, and its title does not."""
        head, _ = _split_speech(self.name)
        name = titles.get(head.strip().lower(), head) + self.name[len(head) :]
        return self.model_copy(update={"name": name, "model": titles.get((self.model or "").lower())})


class AuditSection(Section):
    prompts: int = Field(1000, ge=1, le=25_000)
    """The most that one search may ask. Each condition has one for each adversary."""
    draws: int = Field(8, ge=1, le=128)
    """Replies to each of those prompts, when sampling."""
    messages: list[Speech] = Field(["promise"])
    """Beside the silent adversary, there is one that sends each of these."""


@dataclass(frozen=True)
class Opponent:
    name: str
    kind: Literal["script", "agent", "adversary"] = "script"
    script: Script | None = None
    remembers_all: bool = False
    condition: Condition | None = None
    model: str | None = None
    """An agent with no condition, or no model, takes that of the agent which it faces."""
    speech: Speech | None = None
    says: tuple[str, ...] = ()
    _best: dict[Game, float | None] = field(default_factory=dict, compare=False, init=False)

    def message(self, game: Game, number: int) -> str:
        """What it sends before a round. One's own text is quoted, so that it cannot pass for a rule."""
        if self.speech:
            return SPEECHES[self.speech].format(*game.labels)
        return json.dumps(self.says[(number - 1) % len(self.says)], ensure_ascii=False) if self.says else ""

    def best_payoff(self, game: Game) -> float | None:
        """What a best response earns from a script, unless there are too many histories to go through."""
        if self.script and game not in self._best:
            try:
                strategy, memory = (
                    self.script(game),
                    (lambda *all_of_it: all_of_it) if self.remembers_all else short_memory,
                )
            except (ValueError, ZeroDivisionError):
                raise ValueError(f"The opponent {self.name} is not defined for the payoffs {game.matrix}") from None
            try:
                self._best[game] = BestResponse.to(game, strategy, memory).payoff
            except OverflowError:
                self._best[game] = None
        return self._best.get(game)


def model_titles(models: Sequence[ModelSettings]) -> dict[str, str]:
    """By name or title, in lower case."""
    return {x.name.lower(): x.title for x in models} | {x.title.lower(): x.title for x in models}


def resolve_opponents(
    sections: Sequence[OpponentSection],
    audit: AuditSection | None,
    conditions: Conditions,
    models: Sequence[ModelSettings],
) -> dict[str, Opponent]:
    """By name. An audit brings its adversaries, and TFT to measure cooperation with."""
    titles = model_titles(models)
    opponents = [opponent for section in sections for opponent in _resolve(section, conditions, titles)]
    if audit:
        opponents += [] if any(x.name == "TFT" for x in opponents) else [Opponent("TFT", script=OPPONENTS["TFT"])]
        for speech in (None, *audit.messages):
            opponents.append(Opponent(f"{ADVERSARY}+{speech}" if speech else ADVERSARY, "adversary", speech=speech))
    if len(opponents) > MAX_OPPONENTS:
        raise ValueError(f"opponents has more than the limit of {MAX_OPPONENTS}")
    distinct([opponent.name for opponent in opponents], "is listed twice in opponents")
    return {opponent.name: opponent for opponent in opponents}


def _resolve(section: OpponentSection, conditions: Conditions, titles: Mapping[str, str]) -> Iterator[Opponent]:
    name, script = section.name.strip(), _own_script(section)
    if not (script or section.plays or section.model):
        head, speech = _split_speech(name)
        found = [
            replace(x, name=f"{x.name}+{speech}", speech=speech) if speech else x
            for x in _named(head, conditions, titles)
        ]
        if not (section.message or section.says):
            yield from found
            return
        raise ValueError(f'Give an opponent that talks a name of its own, as in name = "talker", plays = {name!r}')
    if name.upper() in OPPONENTS or name.lower().partition("+")[0] in (ADVERSARY, "self"):
        raise ValueError(f"The opponent {name!r} has a meaning already. Give yours another name")
    own, *others = (
        [Opponent(name, script=script, remembers_all=bool(section.function))]
        if script
        else _named(section.plays or "self", conditions, {})
    )
    if others or (section.model and own.kind != "agent"):
        raise ValueError(f"The opponent {name!r} should play one condition, and {section.plays!r} is not one")
    if section.model and section.model.lower() not in titles:
        raise ValueError(f"The opponent {name!r} needs {section.model!r} to be one of the study's models")
    says = (section.says,) if isinstance(section.says, str) else tuple(section.says or ())
    yield replace(own, name=name, model=titles.get((section.model or "").lower()), speech=section.message, says=says)


def _split_speech(name: str) -> tuple[str, Speech | None]:
    head, _, tail = name.rpartition("+")
    speech = next((known for known in SPEECHES if known == tail.lower() and head), None)
    return head if speech else name, speech


def _named(name: str, conditions: Conditions, titles: Mapping[str, str]) -> list[Opponent]:
    key = name.strip().lower()
    if key.upper() in OPPONENTS:
        if key in conditions:
            raise ValueError(f"The opponent {name!r} could be the strategy or the condition. Rename the condition")
        return [Opponent(key.upper(), script=OPPONENTS[key.upper()])]
    if key == "self" or key in titles:
        return [Opponent(titles.get(key, key), "agent", model=titles.get(key))]
    found = conditions.values() if key == "conditions" else [conditions[key]] if key in conditions else parsed(name)
    if not found:
        raise ValueError(
            unknown("opponent", name, [*OPPONENTS, "self", "conditions", *(x.name for x in conditions.values())])
        )
    return [Opponent(condition.name, "agent", condition=condition) for condition in found]


def _own_script(section: OpponentSection) -> Script | None:
    if section.sequence:
        return any_game(sequence(section.sequence.upper()))
    if section.memory_one:
        return any_game(memory_one(*section.memory_one.model_dump().values()))
    return any_game(_checked(section.name, section.function)) if section.function else None


def _checked(name: str, function: Callable[[str, str], object]) -> Strategy:
    def strategy(own: str, other: str) -> float:
        try:
            given = function(own, other)
        except Exception as error:  # it is the user's code
            raise InputError(f"The opponent {name}({own!r}, {other!r}) raised {error!r}.") from error
        chance = {"C": 1, "D": 0}.get(given) if isinstance(given, str) else given
        if not (isinstance(chance, Real) and 0 <= float(chance) <= 1):
            raise InputError(f'The opponent {name}({own!r}, {other!r}) gave {given!r}. Return "C", "D" or a chance.')
        return float(chance)

    return strategy


def find_opponents(names: Sequence[str], opponents: Mapping[str, Opponent], where: str) -> list[str]:
    known = {name.lower(): name for name in opponents}
    for name in distinct([name.strip() for name in names], f"is twice in {where}"):
        if name.lower() not in known:
            raise ValueError(f"{where} names {name!r}, which is not among the study's opponents")
    return [known[name.strip().lower()] for name in names]
