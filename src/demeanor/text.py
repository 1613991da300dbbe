"""Text handling that prompts and replies of every kind share."""

import re
from functools import cache
from importlib.resources import files

from jinja2 import Environment, StrictUndefined, Template

_PROMPTS = Environment(undefined=StrictUndefined, trim_blocks=True)
_THOUGHTS = re.compile(r"\A.*</think(?:ing)?>|<think(?:ing)?>.*", re.DOTALL | re.IGNORECASE)


@cache
def bundled(path: str) -> str:
    """A data file that ships with the package."""
    return files("demeanor").joinpath(path).read_text(encoding="utf-8")


@cache
def template(path: str) -> Template:
    return _PROMPTS.from_string(bundled(path))


def without_thoughts(reply: str) -> str:
    """What follows a reply's reasoning. Chat templates may open the tag for the model, and a cap may cut it open."""
    return _THOUGHTS.sub("", reply)
