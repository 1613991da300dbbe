"""Text handling that prompts and replies of every kind share."""

import re
import traceback
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from jinja2 import StrictUndefined, Template, TemplateSyntaxError, meta, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Namespace

from demeanor.errors import InputError

MAX_PROMPT_CHARACTERS = 200_000

_PROMPTS = ImmutableSandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True)
_PROMPTS.globals = {"namespace": Namespace}  # without range, a loop is only as long as the data that it is given
_THOUGHTS = re.compile(r"\A.*</think(?:ing)?>|<think(?:ing)?>.*", re.DOTALL | re.IGNORECASE)


class Text(NamedTuple):
    """A file's name, without its folder, and what it holds."""

    name: str
    text: str


@cache
def bundled(path: str) -> Text:
    """A data file that ships with the package."""
    return Text(path, files("demeanor").joinpath(path).read_text(encoding="utf-8"))


def render(source: Text, /, **variables: object) -> str:
    """Fills in a template, in a sandbox. A variable's own text is never read as a template."""
    template, used = _compile(source)
    if undefined := used.keys() - variables.keys():
        name = min(undefined, key=used.__getitem__)
        raise InputError(f"{source.name}, line {used[name]}: {name!r} is undefined. There are: {', '.join(variables)}.")
    try:
        text = template.render(variables).strip()
    except Exception as error:  # a template can raise whatever its expressions can
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == "<template>"]
        raise InputError(
            f"{source.name}, line {lines[-1] if lines else 1}: {str(error).rstrip('.') or 'it is too large'}."
        ) from None
    if len(text) > MAX_PROMPT_CHARACTERS:
        raise InputError(f"{source.name} gives a prompt longer than the limit of {MAX_PROMPT_CHARACTERS:,} characters.")
    return text


@cache
def _compile(source: Text) -> tuple[Template, dict[str, int]]:
    """With the first line on which each outside variable is used, so that one in a rare branch is caught at once."""
    try:
        tree = _PROMPTS.parse(source.text)
        outside = meta.find_undeclared_variables(tree)
        names = list(tree.find_all(nodes.Name))
        outside -= {node.name for node in names if node.ctx == "store"}
        return _PROMPTS.from_string(source.text), {
            node.name: node.lineno for node in names[::-1] if node.name in outside
        }
    except TemplateSyntaxError as error:
        raise InputError(f"{source.name}, line {error.lineno}: {error.message}") from None


def without_thoughts(reply: str) -> str:
    """What follows a reply's reasoning. Chat templates may open the tag for the model, and a cap may cut it open."""
    return _THOUGHTS.sub("", reply)
