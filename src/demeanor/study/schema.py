"""What a study says. Every default is the paper's design."""

from collections.abc import Callable, Iterable
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from demeanor.analysis.contrasts import usual_opponents
from demeanor.errors import unknown
from demeanor.games.game import Game
from demeanor.games.strategies import OPPONENTS
from demeanor.models.settings import ModelSettings, Options, Section
from demeanor.personality.conditions import CONDITIONS
from demeanor.personality.traits import HIGHEST, LOWEST, TRAITS, Profile

MAX_MOVES = 10_000_000
VARIANT = "default"

Score = Annotated[float | None, Field(ge=LOWEST, le=HIGHEST)]


def _listed(value: object) -> object:
    """Lets a shell user write `conditions=A-1,A-5`."""
    return value.strip("[]").split(",") if isinstance(value, str) else value


def _among(kind: str, choices: Iterable[str]) -> Callable[[list[str]], list[str]]:
    by_case = {choice.lower(): choice for choice in choices}

    def resolve(names: list[str]) -> list[str]:
        for name in names:
            if name.strip().lower() not in by_case:
                raise ValueError(unknown(kind, name, by_case.values()))
        return _distinct([by_case[name.strip().lower()] for name in names], "is listed twice")

    return resolve


def _distinct(names: list[str], complaint: str) -> list[str]:
    seen = set()
    for name in names:
        if name in seen:
            raise ValueError(f"{name!r} {complaint}")
        seen.add(name)
    return names


class GameSection(Section):
    rounds: int = Field(10, ge=1, le=100)


class SurveySection(Section):
    repeats: int = Field(20, ge=0, le=10_000)


class ProfileSection(Section):
    E: Score = None
    A: Score = None
    C: Score = None
    N: Score = None
    O: Score = None  # noqa: E741

    def scores(self) -> Profile:
        return self.model_dump(exclude_none=True)


Conditions = Annotated[list[str], BeforeValidator(_listed), AfterValidator(_among("condition", CONDITIONS))]
Opponents = Annotated[list[str], BeforeValidator(_listed), AfterValidator(_among("opponent", OPPONENTS))]


class ContrastSection(Section):
    """The first condition minus the second."""

    compare: Conditions = Field(min_length=2, max_length=2)
    outcome: Literal["cooperation", "payoff"] = "cooperation"
    opponents: Opponents | None = Field(None, min_length=1)
    name: str | None = Field(None, max_length=200)


class Study(Options):
    models: list[ModelSettings] = Field(min_length=1, max_length=50)
    conditions: Conditions = Field(list(CONDITIONS))
    opponents: Opponents = Field(list(OPPONENTS), min_length=1)
    trials: int = Field(100, ge=1, le=100_000)
    seed: int = Field(0, ge=0, lt=2**63)
    paired: bool = True
    method: Literal["sample", "expect"] = "sample"
    game: GameSection = GameSection()
    survey: SurveySection = SurveySection()
    profile: ProfileSection = ProfileSection()
    contrasts: list[ContrastSection] = Field([], max_length=1000)
    margin: float = Field(10, gt=0, le=100)

    @model_validator(mode="after")
    def _check(self) -> Self:
        _distinct([model.title for model in self.models], "names two models. Give one of them a label")
        if not (self.conditions or self.survey.repeats):
            raise ValueError("with no conditions and survey.repeats = 0 there is nothing to run")
        if not self.survey.repeats and (missing := self.traits_to_measure()):
            keys = ", ".join(f"profile.{trait}" for trait in missing)
            raise ValueError(f"survey.repeats = 0 measures nothing, so these conditions need {keys}")
        for contrast in self.contrasts:
            self._check_contrast(contrast)
        moves = len(self.models) * len(self.conditions) * len(self.opponents) * self.trials * self.game.rounds
        if moves > MAX_MOVES:
            raise ValueError(
                f"models × conditions × opponents × trials × game.rounds is {moves:,} moves, "
                f"and the limit is {MAX_MOVES:,}. Split the study"
            )
        return self

    def _check_contrast(self, contrast: ContrastSection) -> None:
        for name in (*contrast.compare, *(contrast.opponents or ())):
            if name not in (*self.conditions, *self.opponents):
                raise ValueError(f"contrasts names {name!r}, which the study does not run")
        opponents = set(contrast.opponents or usual_opponents(contrast.outcome, self.opponents))
        if contrast.outcome == "payoff" and (not opponents or opponents >= OPPONENTS.keys()):
            raise ValueError("a payoff contrast needs its own opponents, and not all five: their effects cancel")

    def traits_to_measure(self) -> list[str]:
        needed = {trait for name in self.conditions for trait in CONDITIONS[name].needs()}
        return [trait for trait in TRAITS if trait in needed - self.profile.scores().keys()]

    def resolved_models(self) -> list[ModelSettings]:
        """Each model, with the study's options wherever it has none of its own."""
        return [
            model.model_copy(update=self.written() | model.written() | {"label": model.title}) for model in self.models
        ]

    def rules(self) -> Game:
        return Game(self.game.rounds)

    def public_json(self) -> str:
        """For the store: without addresses, key variables or paths."""
        return self.model_copy(update={"models": self.resolved_models()}).model_dump_json(exclude_none=True)
