"""Expected failures. Each message states its remedy, and is shown without a traceback."""

from collections.abc import Iterable, Mapping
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


class BudgetError(DemeanorError):
    """One more request could pass the cap."""

    def __init__(self, cap: float, spent: float, needed: float) -> None:
        super().__init__(
            f"The budget of ${cap:g} is reached: ${spent:.4f} is spent, and a reply may cost ${needed:.4f}."
        )
        self.suggestion = float(f"{2 * max(cap, spent + needed):.2g}")


class UnfinishedError(DemeanorError):
    """Some model stopped early. `causes` says why, by model, and `results` holds what there is, if anything."""

    def __init__(self, causes: Mapping[str, DemeanorError], results: "Results | None") -> None:
        super().__init__("\n".join(f"{model}: {cause}" for model, cause in causes.items()))
        self.causes, self.results = causes, results
        self.exit_code = max(cause.exit_code for cause in causes.values())


class Interrupted(DemeanorError):
    """Ctrl-C, as the reason why a model stopped early."""


def unknown(kind: str, name: str, choices: Iterable[str]) -> str:
    """A message for a name that is not among `choices`, with the nearest one if any is near."""
    by_case = {choice.lower(): choice for choice in choices}
    if nearest := get_close_matches(name.lower(), by_case, n=1):
        return f"Unknown {kind} {name!r}. Did you mean {by_case[nearest[0]]!r}?"
    return f"Unknown {kind} {name!r}. Choose from: {', '.join(by_case.values())}."
