"""A study expanded into what each model will do, with every check that needs no model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from demeanor.analysis.requirements import Requirement
from demeanor.errors import InputError, unknown
from demeanor.games.game import Game
from demeanor.personality.conditions import Condition, is_random
from demeanor.personality.inventory import Inventory, bfi44
from demeanor.personality.traits import TRAITS
from demeanor.study.claims import check_passable, resolve_contrast, resolve_requirement
from demeanor.study.conditions import Conditions, find_conditions, resolve_conditions
from demeanor.study.fields import distinct
from demeanor.study.opponents import Opponent, model_titles, resolve_opponents
from demeanor.study.schema import Study
from demeanor.study.variant import Variant

MAX_CELLS = 50_000
MAX_MOVES = 10_000_000
MAX_QUESTIONS = 1_000_000
MAX_REQUIREMENTS = 10_000


@dataclass(frozen=True)
class Grid:
    study: Study
    variants: dict[str, Variant]
    opponents: dict[str, Opponent]
    inventory: Inventory
    requirements: list[Requirement]

    @property
    def first(self) -> Variant:
        return next(iter(self.variants.values()))

    @cached_property
    def rivals(self) -> set[str]:
        """The titles of the models that others play against."""
        return {opponent.model for opponent in self.opponents.values() if opponent.model}

    def cast(self, *variants: Variant) -> list[Condition]:
        """The conditions that take either seat, in some variants or else in any."""
        studied = [condition for variant in variants or self.variants.values() for condition in variant.conditions]
        met = [opponent.condition for opponent in self.opponents.values() if opponent.condition and studied]
        return list({condition.name: condition for condition in studied + met}.values())

    def traits_to_measure(self) -> list[str]:
        needed = {trait for condition in self.cast() for trait in condition.needs()}
        return [trait for trait in TRAITS if trait in needed - self.study.profile.scores().keys()]

    def public_json(self) -> str:
        """For the store: without addresses, key variables or paths."""
        titles = model_titles(self.study.models)
        opponents = [x.with_titles(titles) for x in self.study.opponents]
        public = self.study.model_copy(update={"models": self.study.resolved_models(), "opponents": opponents})
        return public.model_dump_json(exclude_none=True)


def expand(study: Study) -> Grid:
    try:
        distinct([model.title for model in study.models], "names two models. Give one of them a label")
        conditions = resolve_conditions(study.conditions)
        opponents = resolve_opponents(study.opponents, study.audit, conditions, study.models)
        listed = list(_variants(study, conditions))
        variants = dict(zip(distinct([variant.name for variant in listed], "names two variants"), listed, strict=True))
        contrasts = [resolve_contrast(contrast, conditions, variants, opponents) for contrast in study.contrasts]
        study = study.model_copy(update={"contrasts": contrasts})
        survey, items = study.survey, study.survey.inventory or bfi44().items
        inventory = Inventory(items, template=survey.template)
        if survey.scale:
            inventory = replace(inventory, lowest=survey.scale[0], highest=survey.scale[1])
        grid = Grid(study, variants, opponents, inventory, [])
        _check_size(grid)
        for section in study.requirements:
            grid.requirements.extend(resolve_requirement(section, conditions, variants, opponents))
            if len(grid.requirements) > MAX_REQUIREMENTS:
                raise ValueError(f"requirements apply to more than the limit of {MAX_REQUIREMENTS:,} cells")
        _check(grid)
    except ValueError as error:
        raise InputError(f"{error}{'' if str(error).endswith(('.', '?')) else '.'}") from None
    return grid


def _variants(study: Study, conditions: Conditions) -> Iterator[Variant]:
    for name, section in study.variants.items():
        keys = study.prompt.written() | section.prompt.written() | {"temperature": section.temperature}
        game = Game(**study.game.settings(section.game))
        chosen = find_conditions(section.conditions or list(conditions), conditions, f"variants.{name}")
        arrangements = {name: keys}
        if section.counterbalance:
            # The options read the same in both. What swaps is which of them cooperates.
            labels = section.prompt.labels or study.prompt.labels or Game.labels
            swapped = keys | {"labels": labels[::-1], "reverse_options": not keys.get("reverse_options")}
            arrangements[f"{name}-swapped"] = swapped
        variants = [Variant.of(title, section.group or name, chosen, game, x) for title, x in arrangements.items()]
        if len({variant.messages(None, "", "") for variant in variants}) < len(variants):
            raise ValueError(f"variants.{name}: counterbalance needs a template that takes its labels from variables")
        yield from variants


def _check_size(grid: Grid) -> None:
    study, survey = grid.study, grid.study.survey
    agents = sum(len(variant.conditions) for variant in grid.variants.values())
    if not (agents or survey.repeats):
        raise ValueError("With no conditions and survey.repeats = 0 there is nothing to run")
    rounds = sum(len(variant.conditions) * variant.game.rounds for variant in grid.variants.values())
    searched = agents * (1 + len(study.audit.messages)) * study.audit.prompts * study.audit.draws if study.audit else 0
    if (moves := len(study.models) * (rounds * len(grid.opponents) * study.trials + searched)) > MAX_MOVES:
        raise ValueError(
            f"models × variants × conditions × opponents × trials × game.rounds{', with the audit,' * bool(searched)} "
            f"is {moves:,} moves, and the limit is {MAX_MOVES:,}. Split the study"
        )
    if (cells := len(study.models) * agents * len(grid.opponents)) > MAX_CELLS:
        raise ValueError(
            f"models × variants × conditions × opponents is {cells:,} cells, and the limit is {MAX_CELLS:,}"
        )
    ratings = (survey.repeats + survey.under_personas * len(grid.first.conditions)) * len(grid.inventory.items)
    if (asked := ratings + 3 * agents * study.comprehension) > MAX_QUESTIONS:
        raise ValueError(f"survey and comprehension ask {asked:,} questions, and the limit is {MAX_QUESTIONS:,}")


def _check(grid: Grid) -> None:
    study, survey = grid.study, grid.study.survey
    vectors = [*TRAITS, "random", *study.steering.vectors]
    for condition in grid.cast():
        if condition.vector and condition.vector not in vectors and not is_random(condition.vector):
            raise ValueError(unknown("vector", condition.vector, vectors))
    if missing := [t for t in grid.traits_to_measure() if not survey.repeats or t not in grid.inventory.traits]:
        why = "The inventory does not measure every trait" if survey.repeats else "survey.repeats = 0 measures nothing"
        raise ValueError(f"{why}, so these conditions need {', '.join(f'profile.{trait}' for trait in missing)}")
    if not all(item.text in prompt for prompt in [grid.inventory.prompt()] for item in grid.inventory.items):
        raise ValueError("survey.template leaves items out of the questionnaire")
    for variant in grid.variants.values():
        if study.method == "expect" and variant.layout.reasoning:
            raise ValueError(f'method = "expect" cannot follow reasoning, which variant {variant.name!r} asks for')
        if variant.conditions:
            talks = any(opponent.speech or opponent.says for opponent in grid.opponents.values())
            variant.check(grid.cast(variant), asks_questions=study.comprehension > 0, has_messages=talks)
        for opponent in grid.opponents.values():
            opponent.best_payoff(variant.game)
    for requirement in {(x.outcome, x.variant, x.versus, x.limits): x for x in grid.requirements}.values():
        check_passable(
            requirement,
            grid.variants[requirement.variant],
            study.trials if study.method == "sample" else None,
            study.audit.prompts if study.audit else 0,
        )
