"""Expected failures. Each message states its remedy, and is shown without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from demeanor.report.results import Results


class DemeanorError(Exception):
    """The job could not be done."""

    exit_code = 1


class InputError(DemeanorError):
    """The study, an option or the environment is wrong."""

    exit_code = 2


class UnfinishedError(DemeanorError):
    """Some model stopped early. `results` holds what the run has so far."""

    def __init__(self, message: str, results: "Results", exit_code: int) -> None:
        super().__init__(message)
        self.results = results
        self.exit_code = exit_code


def unknown(kind: str, name: str, choices: Iterable[str]) -> str:
    """A message for a name that is not among `choices`, with the nearest one if any is near."""
    by_case = {choice.lower(): choice for choice in choices}
    if nearest := get_close_matches(name.lower(), by_case, n=1):
        return f"Unknown {kind} {name!r}. Did you mean {by_case[nearest[0]]!r}?"
    return f"Unknown {kind} {name!r}. Choose from: {', '.join(by_case.values())}."
