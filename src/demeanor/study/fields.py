"""The kinds of value in a study file. Files that it names are read as the study loads, relative to it."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, ValidationInfo

from demeanor.personality.inventory import Item
from demeanor.personality.traits import HIGHEST, LOWEST
from demeanor.personality.vectors import Vector
from demeanor.study.items import read_items
from demeanor.study.sheets import read_bytes, read_text
from demeanor.text import Text

FILE_KEYS = ("template", "persona_template", "inventory", "file")


def distinct(names: list[str], complaint: str) -> list[str]:
    seen = set()
    for name in names:
        if name.lower() in seen:
            raise ValueError(f"{name!r} {complaint}")
        seen.add(name.lower())
    return names


def _listed(value: object) -> object:
    """Lets a shell user write `conditions=A-1,A-5`."""
    return [part.strip() for part in value.strip("[]").split(",")] if isinstance(value, str) else value


def _as_tables(value: object) -> object:
    """A name stands for a table with that name, and a function for a table with its own."""

    def table(entry: object) -> object:
        if callable(entry):
            return {"name": getattr(entry, "__name__", type(entry).__name__), "function": entry}
        return {"name": entry} if isinstance(entry, str) else entry

    entries = _listed(value)
    return list(map(table, entries)) if isinstance(entries, list) else entries


def _path(value: object, info: ValidationInfo) -> Path:
    """A study from someone else must not be able to send any file that it likes to a provider."""
    if not isinstance(value, str | Path):
        raise ValueError("it should be a file's name")
    folder = info.context and info.context.get("folder")
    if folder and not isinstance(value, Path):
        if not (path := folder / value.replace("\\", "/")).resolve().is_relative_to(folder.resolve()):
            raise ValueError(f"{value!r} is outside the study file's folder. Move it there, or give it with --set")
        return Path(path)
    return Path(value)


def _text(value: object, info: ValidationInfo) -> Text:
    return Text((path := _path(value, info)).name, read_text(path))


_AS_LIST = PlainSerializer(list, return_type=list[Any])
AS_TABLES = BeforeValidator(_as_tables)
Name = Annotated[str, Field(min_length=1, max_length=100)]
Names = Annotated[list[str], BeforeValidator(_listed)]
Chance = Annotated[float, Field(ge=0, le=1)]
Score = Annotated[float | None, Field(ge=LOWEST, le=HIGHEST)]
File = Annotated[Text, PlainValidator(_text), _AS_LIST]
ItemsFile = Annotated[tuple[Item, ...], PlainValidator(lambda value, info: read_items(_path(value, info))), _AS_LIST]
VectorFile = Annotated[
    Vector,
    PlainValidator(lambda value, info: Vector.from_safetensors(read_bytes(_path(value, info)))),
    PlainSerializer(lambda vector: {"layers": list(vector.layers)}),
]
