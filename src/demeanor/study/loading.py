"""From a file, a bundled name or a mapping, with overrides, to a checked study."""

import os
import re
import tomllib
from collections.abc import Mapping
from copy import deepcopy
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from demeanor.errors import InputError, unknown
from demeanor.models.settings import Options
from demeanor.study.bundled import bundled_text
from demeanor.study.fields import FILE_KEYS
from demeanor.study.grid import Grid, expand
from demeanor.study.schema import Study, walk_keys
from demeanor.study.sheets import BACKSLASHES, read_text

Source = str | os.PathLike[str] | Mapping[str, object]
_BY_NAME = ("variants", "vectors")
_PASTED = {r"\\": BACKSLASHES, "[“”‘’]": " Use straight quotation marks.", "\xa0": " Retype its non-breaking spaces."}
_TABLE = {
    "": "It should be a table",
    "models": "Each should be provider/name or a table. An object needs `identity` and `sample`, and goes in `models=`",
}


def study_name(source: Source) -> str:
    return "study" if isinstance(source, Mapping) else Path(source).stem


def load_study(source: Source, overrides: Mapping[str, object]) -> Grid:
    """Keys in `overrides` may be dotted, and the files that they name are relative to the current folder."""
    data: dict[str, Any] = {}
    _merge(data, source if isinstance(source, Mapping) else _read(source))
    written = _tables(data.get("models", []))
    _merge(data, {key: _own_files(key, value) for key, value in overrides.items()})
    data["models"] = _models(_tables(data.get("models", [])), written, overrides)
    try:
        folder = Path(source).parent if not isinstance(source, Mapping) else None
        return expand(Study.model_validate(data, context={"folder": folder}))
    except ValidationError as error:
        raise InputError("\n".join(map(_describe, error.errors()[:5]))) from None


def parse_setting(setting: str) -> tuple[str, object]:
    """`KEY=VALUE`. A value that is not TOML is a string, since shells eat quotes."""
    key, equals, value = setting.partition("=")
    if not (equals and key.strip()):
        raise InputError(f"--set {setting!r} should be KEY=VALUE, such as trials=50.")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except (ValueError, RecursionError):
        return key.strip(), value.strip()


def _read(source: str | os.PathLike[str]) -> dict[str, Any]:
    path = Path(source)
    text = read_text(path) if path.is_file() else bundled_text(str(source))
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1] if place else ""
        hint = next((hint for marks, hint in _PASTED.items() if re.search(marks, line)), "")
        raise InputError(f"{path} is not valid TOML: {error}.{hint}") from None


def _merge(data: dict[str, Any], changes: Mapping[str, object], dotted: bool = True) -> None:
    for key, value in changes.items():
        head, _, rest = str(key).partition(".") if dotted else (key, "", "")
        if rest:
            value = {rest: value}
        if not isinstance(value, Mapping):
            data[head] = list(value) if isinstance(value, tuple) else value
        elif isinstance(data.setdefault(head, {}), dict):
            _merge(data[head], value, dotted=bool(rest))
        else:
            raise InputError(f"{key!r} cannot be set, because {head!r} is not a table.")


def _own_files(key: str, value: object) -> object:
    """Marks the file names that the user gave directly, by making them paths."""
    if isinstance(value, Mapping):
        return value if key == "extra" else {inner: _own_files(inner, part) for inner, part in value.items()}
    if isinstance(value, list) and key == "conditions":
        return [_own_files("", part) for part in value]
    return Path(value) if isinstance(value, str) and str(key).rpartition(".")[2] in FILE_KEYS else value


def _tables(models: object) -> list[Any]:
    listed = models if isinstance(models, list) else [models]
    return [{"name": model.strip()} if isinstance(model, str) else model for model in listed]


def _models(tables: list[Any], written: list[Any], overrides: Mapping[str, object]) -> list[Any]:
    """A model that is named again keeps the file's settings. An overridden setting then changes the file's too."""
    models = []
    for table in tables:
        if isinstance(table, dict):
            own = [x for x in written if isinstance(x, dict) and x.get("name") == table.get("name")]
            from_file = "models" not in overrides or (table.keys() == {"name"} and bool(own))
            table = deepcopy(own[0] if from_file and "models" in overrides else table)
            shared = table.keys() & Options.model_fields.keys() - ({"price"} if len(tables) > 1 else set())
            _merge(table, {k: v for k, v in overrides.items() if from_file and k.partition(".")[0] in shared})
        models.append(table)
    return models


def _describe(error: ErrorDetails) -> str:
    key = ".".join(part for part in error["loc"] if isinstance(part, str) and not part.endswith(("]", "-str")))
    if error["type"] == "extra_forbidden":
        return _unknown_key(key, error["loc"])
    if error["type"] == "value_error":
        reason = error["msg"].removeprefix("Value error, ").rstrip(".")
        return f"{key or 'The study'}: {reason}{'' if reason.endswith('?') else '.'}"
    if key == "models" and error["type"] == "too_short":
        return 'The study names no model. Add -m provider/name, or models = ["provider/name"].'
    if error["type"] == "too_long":
        return f"{key} has more than the limit of {error['ctx']['max_length']:,} entries."
    # A key pasted in place of its variable's name, or a password in an address, must not be printed.
    hidden = error["type"] == "missing" or key.endswith(("api_key_env", "base_url"))
    reason = _TABLE.get(key, _TABLE[""]) if error["type"] == "model_type" else error["msg"]
    return f"{key}{'' if hidden else ' = ' + repr(error['input'])[:80]}: {reason}."


def _unknown_key(key: str, place: tuple[int | str, ...]) -> str:
    """Suggests a key of the same table or, if none is very like it, the same key in the table where it belongs."""
    every, befores = [known for known, _ in walk_keys()], (None, *place)
    parts = [x for before, x in zip(befores, place, strict=False) if isinstance(x, str) and before not in _BY_NAME]
    table, _, name = ".".join(parts).rpartition(".")
    near = [known for known in every if known.rpartition(".")[0] == table]
    moved = [known for known in every if known.rpartition(".")[2] == name]
    if moved and not get_close_matches(name, [known.rpartition(".")[2] for known in near], cutoff=0.8):
        return f"Unknown key {key!r}. Did you mean {min(moved, key=lambda known: not known.startswith(table))!r}?"
    return unknown("key", key, near or every)
