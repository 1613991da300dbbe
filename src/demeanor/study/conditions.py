"""A study's conditions: its entries, and finding one by name."""

from collections.abc import Mapping, Sequence
from typing import Self

from pydantic import model_validator

from demeanor.models.settings import Section
from demeanor.personality.conditions import MAX_CONDITIONS, NAMED, Condition, parse_conditions
from demeanor.study.fields import File, Name, distinct
from demeanor.study.sections import ProfileSection
from demeanor.text import MAX_PROMPT_CHARACTERS

Conditions = Mapping[str, Condition]
"""By name in lower case."""


class ConditionSection(Section):
    name: Name
    """Alone, it is a bundled condition, a line of scores or a vector."""
    profile: ProfileSection | None = None
    """Its own scores. Any that are left out are measured."""
    text: str | None = None
    """Or a persona in free text, which is never read as a template."""
    file: File | None = None
    """Or a file of such text."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(part is not None for part in (self.profile, self.text, self.file)) > 1:
            raise ValueError(f"{self.name!r} may have only one of profile, text and file")
        if self.persona == "":
            raise ValueError(f"the persona of {self.name!r} is empty")
        if len(self.persona or "") > MAX_PROMPT_CHARACTERS:
            raise ValueError(
                f"the persona of {self.name!r} is longer than the limit of {MAX_PROMPT_CHARACTERS:,} characters"
            )
        return self

    @property
    def persona(self) -> str | None:
        text = self.file.text if self.file else self.text
        return text and text.strip()


def resolve_conditions(sections: Sequence[ConditionSection]) -> Conditions:
    conditions: list[Condition] = []
    named = dict(NAMED)
    for section in sections:
        if section.profile is None and not section.persona:
            conditions += parse_conditions(section.name, named)
        elif parsed(section.name):
            raise ValueError(f"The condition {section.name!r} has a meaning already. Give yours another name")
        else:
            scores = section.profile.scores() if section.profile else None
            conditions.append(own := Condition(section.name, scores, section.persona))
            named[own.name.lower()] = own
        if len(conditions) > MAX_CONDITIONS:
            raise ValueError(f"conditions has more than the limit of {MAX_CONDITIONS:,}")
    distinct([condition.name for condition in conditions], "is listed twice in conditions")
    return {condition.name.lower(): condition for condition in conditions}


def parsed(name: str) -> list[Condition]:
    """What a name means without a study, if anything."""
    try:
        return parse_conditions(name)
    except ValueError:
        return []


def find_conditions(names: Sequence[str], conditions: Conditions, where: str) -> tuple[Condition, ...]:
    names = [found for name in names for found in [x.name for x in parsed(name)] or [name.strip()]]
    for name in distinct(names, f"is twice in {where}"):
        if name.lower() not in conditions:
            raise ValueError(f"{where} names {name!r}, which is not among the study's conditions")
    return tuple(conditions[name.lower()] for name in names)
