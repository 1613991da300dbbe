"""Measure a language model's Big Five personality, steer it, and see how it plays repeated games."""

from importlib import import_module
from typing import TYPE_CHECKING

from demeanor.errors import DemeanorError, InputError, UnfinishedError

if TYPE_CHECKING:
    from demeanor.api import Forecast, Progress, Results, estimate, load, run

__all__ = [
    "DemeanorError",
    "Forecast",
    "InputError",
    "Progress",
    "Results",
    "UnfinishedError",
    "estimate",
    "load",
    "run",
]


def __getattr__(name: str) -> object:
    # The API needs pandas, which `demeanor --help` should not wait for.
    if name in __all__:
        return getattr(import_module("demeanor.api"), name)
    raise AttributeError(f"module 'demeanor' has no attribute {name!r}")
