"""A study expanded into what each model will do, with every check that needs no model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from demeanor.analysis.contrasts import usual_opponents
from demeanor.errors import InputError, unknown
from demeanor.games.game import Game
from demeanor.games.strategies import OPPONENTS
from demeanor.personality.conditions import MAX_CONDITIONS, NAMED, Condition, is_random, parse_conditions
from demeanor.personality.inventory import Inventory, bfi44
from demeanor.personality.traits import TRAITS
from demeanor.study.schema import Study
from demeanor.study.sections import ConditionSection, ContrastSection, distinct
from demeanor.study.variant import Variant

MAX_MOVES = 10_000_000
MAX_QUESTIONS = 1_000_000


@dataclass(frozen=True)
class Grid:
    study: Study
    conditions: dict[str, Condition]
    """By name in lower case."""
    variants: dict[str, Variant]
    inventory: Inventory

    @property
    def first(self) -> Variant:
        return next(iter(self.variants.values()))

    def traits_to_measure(self) -> list[str]:
        needed = {
            t for variant in self.variants.values() for condition in variant.conditions for t in condition.needs()
        }
        return [trait for trait in TRAITS if trait in needed - self.study.profile.scores().keys()]

    def public_json(self) -> str:
        """For the store: without addresses, key variables or paths."""
        return self.study.model_copy(update={"models": self.study.resolved_models()}).model_dump_json(exclude_none=True)


def expand(study: Study) -> Grid:
    try:
        distinct([model.title for model in study.models], "names two models. Give one of them a label")
        conditions = _conditions(study.conditions)
        study = study.model_copy(update={"contrasts": [_contrast(c, conditions, study) for c in study.contrasts]})
        variants = list(_variants(study, conditions))
        distinct([variant.name for variant in variants], "names two variants")
        survey, items = study.survey, study.survey.inventory or bfi44().items
        inventory = Inventory(items, template=survey.template)
        if survey.scale:
            inventory = replace(inventory, lowest=survey.scale[0], highest=survey.scale[1])
        grid = Grid(study, conditions, {variant.name: variant for variant in variants}, inventory)
        _check(grid)
    except ValueError as error:
        raise InputError(f"{error}{'' if str(error).endswith(('.', '?')) else '.'}") from None
    return grid


def _conditions(sections: Sequence[ConditionSection]) -> dict[str, Condition]:
    """By name in lower case."""
    conditions: list[Condition] = []
    named = dict(NAMED)
    for section in sections:
        if section.profile is None and not section.persona:
            conditions += parse_conditions(section.name, named)
        elif _parsed(section.name):
            raise ValueError(f"The condition {section.name!r} has a meaning already. Give yours another name")
        else:
            scores = section.profile.scores() if section.profile else None
            conditions.append(own := Condition(section.name, scores, section.persona))
            named[own.name.lower()] = own
        if len(conditions) > MAX_CONDITIONS:
            raise ValueError(f"conditions has more than the limit of {MAX_CONDITIONS:,}")
    distinct([condition.name for condition in conditions], "is listed twice in conditions")
    return {condition.name.lower(): condition for condition in conditions}


def _parsed(name: str) -> list[str]:
    try:
        return [condition.name for condition in parse_conditions(name)]
    except ValueError:
        return []


def _find(names: Sequence[str], conditions: Mapping[str, Condition], where: str) -> tuple[Condition, ...]:
    names = distinct([found for name in names for found in _parsed(name) or [name.strip()]], f"is twice in {where}")
    for name in names:
        if name.lower() not in conditions:
            raise ValueError(f"{where} names {name!r}, which is not among the study's conditions")
    return tuple(conditions[name.lower()] for name in names)


def _contrast(contrast: ContrastSection, conditions: Mapping[str, Condition], study: Study) -> ContrastSection:
    compare = [condition.name for condition in _find(contrast.compare, conditions, "contrasts")]
    opponents = set(contrast.opponents or usual_opponents(contrast.outcome, study.opponents))
    if len(compare) != 2:
        raise ValueError(f"contrasts: {contrast.compare} should be two single conditions")
    if absent := opponents - set(study.opponents):
        raise ValueError(f"contrasts names {min(absent)!r}, which is not among the study's opponents")
    if contrast.outcome == "payoff" and (not opponents or opponents >= OPPONENTS.keys()):
        raise ValueError("contrasts: one in payoff needs its own opponents, and not all five, whose effects cancel")
    return contrast.model_copy(update={"compare": compare})


def _variants(study: Study, conditions: Mapping[str, Condition]) -> Iterator[Variant]:
    for name, section in study.variants.items():
        own = {k: v for k, v in section.written().items() if k not in ("conditions", "group", "counterbalance")}
        keys = study.prompt.written() | own
        chosen = _find(section.conditions or list(conditions), conditions, f"variants.{name}")
        arrangements = {name: keys}
        if section.counterbalance:
            # The options read the same in both. What swaps is which of them cooperates.
            labels = section.labels or study.prompt.labels or Game.labels
            swapped = keys | {"labels": labels[::-1], "reverse_options": not keys.get("reverse_options")}
            arrangements[f"{name}-swapped"] = swapped
        variants = [
            Variant.of(title, section.group or name, chosen, study.game.rounds, x) for title, x in arrangements.items()
        ]
        if len({variant.messages(None, "", "") for variant in variants}) < len(variants):
            raise ValueError(f"variants.{name}: counterbalance needs a template that takes its labels from variables")
        yield from variants


def _check(grid: Grid) -> None:
    study, survey = grid.study, grid.study.survey
    agents = sum(len(variant.conditions) for variant in grid.variants.values())
    if not (agents or survey.repeats):
        raise ValueError("With no conditions and survey.repeats = 0 there is nothing to run")
    vectors = [*TRAITS, "random", *study.steering.vectors]
    for condition in grid.conditions.values():
        if condition.vector and condition.vector not in vectors and not is_random(condition.vector):
            raise ValueError(unknown("vector", condition.vector, vectors))
    if missing := [t for t in grid.traits_to_measure() if not survey.repeats or t not in grid.inventory.traits]:
        why = "The inventory does not measure every trait" if survey.repeats else "survey.repeats = 0 measures nothing"
        raise ValueError(f"{why}, so these conditions need {', '.join(f'profile.{trait}' for trait in missing)}")
    if (moves := len(study.models) * agents * len(study.opponents) * study.trials * study.game.rounds) > MAX_MOVES:
        raise ValueError(
            f"models × variants × conditions × opponents × trials × game.rounds is {moves:,} moves, "
            f"and the limit is {MAX_MOVES:,}. Split the study"
        )
    ratings = (survey.repeats + survey.under_personas * len(grid.first.conditions)) * len(grid.inventory.items)
    if (asked := ratings + 3 * agents * study.comprehension) > MAX_QUESTIONS:
        raise ValueError(f"survey and comprehension ask {asked:,} questions, and the limit is {MAX_QUESTIONS:,}")
    if not all(item.text in prompt for prompt in [grid.inventory.prompt()] for item in grid.inventory.items):
        raise ValueError("survey.template leaves items out of the questionnaire")
    for variant in grid.variants.values():
        if study.method == "expect" and variant.layout.reasoning:
            raise ValueError(f'method = "expect" cannot follow reasoning, which variant {variant.name!r} asks for')
        if variant.conditions:
            variant.check(asks_questions=study.comprehension > 0)
