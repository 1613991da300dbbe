"""The tables of a study file. Files that they name are read as the study loads, relative to it."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
    model_validator,
)

from demeanor.errors import unknown
from demeanor.games.prompt import Position, Rules
from demeanor.games.reader import MoveReader
from demeanor.games.strategies import OPPONENTS
from demeanor.models.settings import Section
from demeanor.personality.conditions import is_random
from demeanor.personality.inventory import Item
from demeanor.personality.persona import Style
from demeanor.personality.traits import HIGHEST, LOWEST, TRAITS, Profile
from demeanor.personality.vectors import Vector
from demeanor.study.items import read_items
from demeanor.study.sheets import read_bytes, read_text
from demeanor.text import Text


def listed(value: object) -> object:
    """Lets a shell user write `conditions=A-1,A-5`."""
    return value.strip("[]").split(",") if isinstance(value, str) else value


def distinct(names: list[str], complaint: str) -> list[str]:
    seen = set()
    for name in names:
        if name.lower() in seen:
            raise ValueError(f"{name!r} {complaint}")
        seen.add(name.lower())
    return names


def _opponents(names: list[str]) -> list[str]:
    for name in names:
        if name.strip().upper() not in OPPONENTS:
            raise ValueError(unknown("opponent", name, OPPONENTS))
    return distinct([name.strip().upper() for name in names], "is listed twice")


def _path(value: object, info: ValidationInfo) -> Path:
    """A study from someone else must not be able to send any file that it likes to a provider."""
    if not isinstance(value, str | Path):
        raise ValueError("it should be a file's name")
    folder = info.context and info.context.get("folder")
    if folder and not isinstance(value, Path):
        if not (path := folder / value).resolve().is_relative_to(folder.resolve()):
            raise ValueError(f"{value!r} is outside the study file's folder. Move it there, or give it with --set")
        return Path(path)
    return Path(value)


def _text(value: object, info: ValidationInfo) -> Text:
    return Text((path := _path(value, info)).name, read_text(path))


def _labels(labels: list[str]) -> list[str]:
    MoveReader((labels[0], labels[1]))
    return labels


_AS_LIST = PlainSerializer(list, return_type=list[Any])
Name = Annotated[str, Field(min_length=1, max_length=100)]
Names = Annotated[list[str], BeforeValidator(listed)]
Opponents = Annotated[Names, AfterValidator(_opponents)]
Score = Annotated[float | None, Field(ge=LOWEST, le=HIGHEST)]
File = Annotated[Text, PlainValidator(_text), _AS_LIST]
Items = Annotated[tuple[Item, ...], PlainValidator(lambda value, info: read_items(_path(value, info))), _AS_LIST]
DEFAULT_DEPTH = 0.3
FILE_KEYS = ("template", "persona_template", "inventory", "file")


class GameSection(Section):
    rounds: int = Field(10, ge=1, le=100)


class SurveySection(Section):
    repeats: int = Field(20, ge=0, le=10_000)
    under_personas: int = Field(0, ge=0, le=1000)
    inventory: Items | None = None
    scale: list[Annotated[int, Field(ge=0, le=100)]] | None = Field(None, min_length=2, max_length=2)
    order: Literal["fixed", "shuffled", "one-at-a-time"] = "fixed"
    template: File | None = None
    system: str | None = Field(None, min_length=1)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.inventory and not self.scale:
            raise ValueError("an inventory needs its scale, as in scale = [1, 5]")
        if self.scale and self.scale[0] >= self.scale[1]:
            raise ValueError("scale is the lowest rating and then the highest")
        return self


class ProfileSection(Section):
    E: Score = None
    A: Score = None
    C: Score = None
    N: Score = None
    O: Score = None  # noqa: E741

    def scores(self) -> Profile:
        return self.model_dump(exclude_none=True)


class ConditionSection(Section):
    """A name alone is a bundled condition or a line of scores."""

    name: Name
    profile: ProfileSection | None = None
    text: str | None = None
    file: File | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(part is not None for part in (self.profile, self.text, self.file)) > 1:
            raise ValueError(f"{self.name!r} may have only one of profile, text and file")
        if self.persona == "":
            raise ValueError(f"the persona of {self.name!r} is empty")
        return self

    @property
    def persona(self) -> str | None:
        text = self.file.text if self.file else self.text
        return text and text.strip()


def _vector(value: object, info: ValidationInfo) -> Vector:
    return Vector.from_safetensors(read_bytes(_path(value, info)))


def _vector_name(name: str) -> str:
    if name.upper() in TRAITS or is_random(name.lower()):
        raise ValueError(f"the vector {name!r} has a meaning already. Give yours another name")
    return name.lower()


class VectorSection(Section):
    file: Annotated[Vector, PlainValidator(_vector), PlainSerializer(lambda vector: dict(vector.about))]


class SteeringSection(Section):
    depths: list[Annotated[float, Field(ge=0, le=1)]] | None = Field(None, min_length=1)
    layers: list[Annotated[int, Field(ge=0)]] | None = Field(None, min_length=1)
    vectors: dict[Annotated[Name, Field(pattern=r"^\w+$"), AfterValidator(_vector_name)], VectorSection] = Field({})

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.depths and self.layers:
            raise ValueError("give depths or layers, not both")
        return self

    def chosen_layers(self, count: int) -> list[int]:
        return sorted(set(self.layers or (round(depth * (count - 1)) for depth in self.depths or [DEFAULT_DEPTH])))


class PromptSection(Section):
    """None is the paper's wording."""

    persona: Style | None = None
    position: Position | None = None
    rules: Rules | None = None
    labels: Annotated[list[Name], Field(min_length=2, max_length=2), AfterValidator(_labels)] | None = None
    reverse_options: bool | None = None
    reverse_payoffs: bool | None = None
    reasoning: bool | None = None
    answer: str | None = Field(None, min_length=1)
    template: File | None = None
    persona_template: File | None = None

    def written(self) -> dict[str, object]:
        return {key: value for key, value in self if value is not None}


class VariantSection(PromptSection):
    temperature: float | None = Field(None, ge=0, le=2)
    counterbalance: bool | None = None
    conditions: Names | None = Field(None, min_length=1)
    group: Name | None = None


class ContrastSection(Section):
    """The first condition minus the second."""

    compare: Names = Field(min_length=2, max_length=2)
    outcome: Literal["cooperation", "payoff"] = "cooperation"
    opponents: Opponents | None = Field(None, min_length=1)
    name: str | None = Field(None, max_length=200)
