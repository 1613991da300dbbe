"""What a study says. Every default is the paper's design."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from demeanor.games.strategies import OPPONENTS
from demeanor.models.settings import ModelSettings, Options
from demeanor.personality.conditions import MAX_CONDITIONS, PAPER
from demeanor.study import sections


def _as_tables(value: object) -> object:
    entries = sections.listed(value)
    return [{"name": x} if isinstance(x, str) else x for x in entries] if isinstance(entries, list) else entries


class Study(Options):
    models: list[ModelSettings] = Field(min_length=1, max_length=50)
    conditions: Annotated[list[sections.ConditionSection], BeforeValidator(_as_tables)] = Field(
        list(PAPER), max_length=MAX_CONDITIONS, validate_default=True
    )
    opponents: sections.Opponents = Field(list(OPPONENTS), min_length=1)
    trials: int = Field(100, ge=1, le=100_000)
    seed: int = Field(0, ge=0, lt=2**63)
    paired: bool = True
    method: Literal["sample", "expect"] = "sample"
    game: sections.GameSection = sections.GameSection()
    survey: sections.SurveySection = sections.SurveySection()
    profile: sections.ProfileSection = sections.ProfileSection()
    prompt: sections.PromptSection = sections.PromptSection()
    steering: sections.SteeringSection = sections.SteeringSection()
    variants: dict[sections.Name, sections.VariantSection] = Field(
        {"default": sections.VariantSection()}, min_length=1, max_length=100
    )
    comprehension: int = Field(0, ge=0, le=1000)
    contrasts: list[sections.ContrastSection] = Field([], max_length=1000)
    margin: float = Field(10, gt=0, le=100)

    def resolved_models(self) -> list[ModelSettings]:
        """Each model, with the study's options wherever it has none of its own."""
        resolved = []
        for model in self.models:
            extra = {**(self.extra or {}), **(model.extra or {})} or None
            resolved.append(
                model.model_copy(update=self.written() | model.written() | {"extra": extra, "label": model.title})
            )
        return resolved
