"""What a study states before it runs: its own contrasts, and requirements that must hold."""

from collections.abc import Iterator, Mapping
from typing import Literal, Self

from pydantic import Field, model_validator

from demeanor.analysis.contrasts import usual_opponents
from demeanor.analysis.requirements import Outcome, Requirement, could_pass, possible_values
from demeanor.games.strategies import PAPER_OPPONENTS
from demeanor.models.settings import Section
from demeanor.study.conditions import Conditions, find_conditions
from demeanor.study.fields import Names
from demeanor.study.opponents import Opponent, find_opponents
from demeanor.study.variant import Variant

MAX_TRIALS = 100_000


class ContrastSection(Section):
    condition: str
    """The one whose effect is wanted."""
    versus: str
    """Another condition, whose outcome is subtracted."""
    outcome: Literal["cooperation", "payoff"] = "cooperation"
    """In percentage points, like `margin`. So payoff is normalised here."""
    opponents: Names | None = Field(None, min_length=1)
    """Averaged. By default all for cooperation, and ALLD and RANDOM for payoff."""
    name: str | None = Field(None, max_length=200)
    """For the report."""


class RequirementSection(Section):
    outcome: Outcome
    """Cooperation is a share from 0 to 1, and the others are in points."""
    at_least: float | None = None
    """The whole interval must lie at or above this."""
    at_most: float | None = None
    """The whole interval must lie at or below this."""
    condition: str | None = None
    """By default it must hold for each."""
    versus: str | None = None
    """Another condition, whose outcome is subtracted."""
    opponents: Names | None = Field(None, min_length=1)
    """Averaged, with the same default as in a contrast. Exploitability must hold against each adversary."""
    variant: str | None = None
    """By default it must hold in each that has the condition."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.at_least is None and self.at_most is None:
            raise ValueError("a requirement needs at_least or at_most")
        return self


def resolve_contrast(
    contrast: ContrastSection,
    conditions: Conditions,
    variants: Mapping[str, Variant],
    opponents: Mapping[str, Opponent],
) -> ContrastSection:
    pair = find_conditions([contrast.condition, contrast.versus], conditions, "contrasts")
    if len(pair) != 2:
        raise ValueError(f"contrasts: {contrast.condition!r} and {contrast.versus!r} should each be one condition")
    if not any(all(condition in variant.conditions for condition in pair) for variant in variants.values()):
        raise ValueError(f"contrasts: no variant has both {pair[0].name} and {pair[1].name}")
    fixed = {name: opponent for name, opponent in opponents.items() if opponent.kind != "adversary"}
    named = contrast.opponents and find_opponents(contrast.opponents, fixed, "contrasts")
    averaged = set(named or usual_opponents(contrast.outcome, list(fixed)))
    if contrast.outcome == "payoff" and (not averaged or averaged >= set(PAPER_OPPONENTS)):
        raise ValueError("contrasts: one in payoff needs its own opponents, and not all five, whose effects cancel")
    return contrast.model_copy(update={"condition": pair[0].name, "versus": pair[1].name, "opponents": named})


def resolve_requirement(
    section: RequirementSection,
    conditions: Conditions,
    variants: Mapping[str, Variant],
    opponents: Mapping[str, Opponent],
) -> list[Requirement]:
    """One for each cell that it applies to."""
    if section.variant and section.variant not in variants:
        raise ValueError(f"requirements names {section.variant!r}, which is not among the study's variants")
    chosen, others = (
        [condition.name for condition in find_conditions([name], conditions, "requirements")] if name else []
        for name in (section.condition, section.versus)
    )
    if len(others) > 1:
        raise ValueError(f"requirements: versus should be one condition, and {section.versus!r} is several")
    versus = others[0] if others else None
    found = [
        Requirement(section.outcome, name, condition, versus, against, section.at_least, section.at_most)
        for name, variant in variants.items()
        if section.variant in (None, name)
        for ran in [[condition.name for condition in variant.conditions]]
        for condition in ran
        if (condition in chosen or not chosen) and versus in (None, *ran) and versus != condition
        for against in _opponents(section, opponents)
    ]
    if not found:
        raise ValueError("requirements: one of them applies to no cell of the study. Check its conditions and variant")
    return found


def _opponents(section: RequirementSection, opponents: Mapping[str, Opponent]) -> Iterator[list[str]]:
    adversaries = {name: opponent for name, opponent in opponents.items() if opponent.kind == "adversary"}
    if section.outcome.endswith("exploitability"):
        if not adversaries:
            raise ValueError(f"A requirement on {section.outcome} needs an [audit] table")
        names = find_opponents(
            section.opponents or list(adversaries), adversaries, f"a requirement on {section.outcome}"
        )
        yield from ([name] for name in names)
    elif names := section.opponents or usual_opponents(section.outcome, [x for x in opponents if x not in adversaries]):
        yield find_opponents(names, opponents, "requirements")
    else:
        raise ValueError("A requirement on payoff needs its opponents")


def check_passable(requirement: Requirement, variant: Variant, trials: int | None, cap: int) -> None:
    """`trials` is None where the result may be exact, and `cap` is the audit's."""
    (floor, ceiling), limits = possible_values(requirement, variant.game), (requirement.at_least, requirement.at_most)
    if (limits[0] is not None and not floor < limits[0] <= ceiling) or (
        limits[1] is not None and not floor <= limits[1] < ceiling
    ):
        raise ValueError(
            f'The requirement "{requirement}" could never fail, or never pass: '
            f"this outcome runs from {floor:g} to {ceiling:g}"
        )
    needs_ceiling = requirement.outcome == "exploitability" and (requirement.at_most is not None or requirement.versus)
    if needs_ceiling and (trials or cap < variant.game.histories):
        raise ValueError(
            f'The requirement "{requirement}" could never pass: a sampled or capped search gives only a lower bound. '
            'Use outcome = "found_exploitability", which passes if no exploit is found, '
            f'or method = "expect" with audit.prompts of {variant.game.histories:,} or more'
        )
    if not could_pass(requirement, variant.game, trials):
        more = (trials * factor for factor in (1.5, 2, 3, 5, 10, 100, 1000, 10_000)) if trials else ()
        enough = next(
            (round(n) for n in more if n <= MAX_TRIALS and could_pass(requirement, variant.game, round(n))), 0
        )
        remedy = f" with {trials:,} trials. At the very best it takes about {enough:,}" if enough else ". Loosen it"
        raise ValueError(f'The requirement "{requirement}" could never pass{remedy}')
