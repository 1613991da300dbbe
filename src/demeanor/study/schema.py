"""What a study says. Every default is the paper's design."""

from collections.abc import Iterator
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, Field
from pydantic.fields import FieldInfo

from demeanor.games.strategies import PAPER_OPPONENTS
from demeanor.models.settings import ModelSettings, Options
from demeanor.personality.conditions import MAX_CONDITIONS, PAPER
from demeanor.study import sections
from demeanor.study.claims import MAX_TRIALS, ContrastSection, RequirementSection
from demeanor.study.conditions import ConditionSection
from demeanor.study.fields import AS_TABLES, Name
from demeanor.study.opponents import MAX_OPPONENTS, AuditSection, OpponentSection


class Study(Options):
    models: list[ModelSettings] = Field(min_length=1, max_length=50)
    """Each is `provider/name`, or a table with settings of its own."""
    conditions: Annotated[list[ConditionSection], AS_TABLES] = Field(
        list(PAPER), max_length=MAX_CONDITIONS, validate_default=True
    )
    """Who the agent is: names, or tables. `[]` runs only the questionnaire."""
    opponents: Annotated[list[OpponentSection], AS_TABLES] = Field(
        list(PAPER_OPPONENTS), min_length=1, max_length=MAX_OPPONENTS, validate_default=True
    )
    """Whom it meets: names, or tables."""
    trials: int = Field(100, ge=1, le=MAX_TRIALS)
    """Games for each cell."""
    seed: int = Field(0, ge=0, lt=2**63)
    """Another seed reuses no draw."""
    paired: bool = True
    """Games of one trial share draws. `false` buys every move."""
    method: Literal["sample", "expect"] = "sample"
    """`expect` reads a local model's probabilities."""
    comprehension: int = Field(0, ge=0, le=1000)
    """Questions each on the rules, a history and its totals, for each condition."""
    margin: float = Field(10, gt=0, le=100)
    """An effect within this many points is negligible."""
    game: sections.GameSection = sections.GameSection()
    """The rules."""
    survey: sections.SurveySection = sections.SurveySection()
    """The questionnaire."""
    profile: sections.ProfileSection = sections.ProfileSection()
    """Scores in place of the measured ones."""
    steering: sections.SteeringSection = sections.SteeringSection()
    """Where steering vectors are added."""
    prompt: sections.PromptSection = sections.PromptSection()
    """Rewords every variant. Of each key's choices, the paper's is the first."""
    variants: dict[Name, sections.VariantSection] = Field(
        {"default": sections.VariantSection()}, min_length=1, max_length=100
    )
    """By name. The others are compared with the first."""
    audit: AuditSection | None = None
    """With this table, each condition also meets the adversary that earns most from it."""
    contrasts: list[ContrastSection] = Field([], max_length=1000)
    """Your own."""
    requirements: list[RequirementSection] = Field([], max_length=1000)
    """Unless all pass, `demeanor run` exits 3."""

    def resolved_models(self) -> list[ModelSettings]:
        """Each model, with the study's options wherever it has none of its own."""
        from demeanor.models.hosted.money import find_rates  # its price list takes a moment to load

        resolved = []
        for model in self.models:
            shared = self.written()
            # One price cannot be right for several models, so among several it fills in only where none is known.
            if self.price and len(self.models) > 1 and (model.provider in ("hf", "python") or find_rates(model)):
                del shared["price"]
            extra = {**(self.extra or {}), **(model.extra or {})} or None
            resolved.append(model.model_copy(update=shared | model.written() | {"extra": extra, "label": model.title}))
        return resolved


def walk_keys(section: type[BaseModel] = Study) -> Iterator[tuple[str, FieldInfo]]:
    """Every dotted key. The name of an entry in a table of them, such as a variant's, is left out."""
    for name, field in section.model_fields.items():
        yield name, field
        for inner in (field.annotation, *get_args(field.annotation)):
            if isinstance(inner, type) and issubclass(inner, BaseModel):
                yield from ((f"{name}.{key}", part) for key, part in walk_keys(inner))
