"""Writes reference.md from the code. A test fails when the page is stale."""

import inspect
import json
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic import BaseModel
from typer.testing import CliRunner

import demeanor
from demeanor.cli.main import app
from demeanor.models.settings import Options
from demeanor.study.schema import walk_keys

PAGE = Path(__file__).with_name("reference.md")
LIMITS = {"ge": "≥ {:,}", "gt": "> {:,}", "le": "≤ {:,}", "max_length": "length ≤ {:,}"}


def output(*words):
    return CliRunner().invoke(app, words, prog_name="demeanor", terminal_width=110).output


def choices(annotation):
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for inner in get_args(annotation) for choice in choices(inner)]


def row(key, field):
    default = "required" if field.is_required() else f"`{json.dumps(field.default, default=str)}`"
    if field.default in (None, [], {}) or isinstance(field.default, BaseModel | dict):
        default = ""
    values = [f"`{choice}`" for choice in choices(field.annotation)]
    values += [
        text.format(getattr(x, name)) for x in field.metadata for name, text in LIMITS.items() if hasattr(x, name)
    ]
    return f"| `{key}` | {default} | {', '.join(values)} | {' '.join(field.description.split())} |"


def table(keys):
    return "\n".join(["| Key | Default | Values | Meaning |", "| --- | --- | --- | --- |", *(row(*x) for x in keys)])


def repeats(key):
    """Keys that another row has already."""
    table, _, name = key.partition(".")
    shared = Options.model_fields if table == "models" else ()
    return (
        key in Options.model_fields
        or name.partition(".")[0] in shared
        or table == "price"
        or key.startswith(("variants.game.", "variants.prompt.", "conditions.profile."))
    )


def function(name):
    target = getattr(demeanor, name)
    signature = inspect.signature(target)
    bare = [parameter.replace(annotation=parameter.empty) for parameter in signature.parameters.values()]
    return (
        f"`{name}{signature.replace(parameters=bare, return_annotation=signature.empty)}`\n\n{inspect.getdoc(target)}"
    )


def reference():
    commands = "\n".join(output(verb, "--help") for verb in ("run", "report", "init"))
    sections = {
        "Commands": f"```\n{commands}```",
        "What is bundled": f"`demeanor list` prints this.\n\n```\n{output('list')}```",
        "Study keys": "Every default is the paper's design. An unknown key is an error.\n\n"
        + table(x for x in walk_keys() if not repeats(x[0])),
        "Model settings": "Put these at the top of a study for every model, or in one model's table.\n\n"
        + table(walk_keys(Options)),
        "Python": "\n\n".join(map(function, ("run", "estimate", "load"))),
    }
    head = "# Reference\n\nWritten from the code by `python docs/generate_reference.py`.\n"
    return head + "".join(f"\n## {title}\n\n{text}\n" for title, text in sections.items())


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
