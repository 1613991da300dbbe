"""A study file's tables for the questionnaire, the steering vectors, the game and the prompt."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from demeanor.games.game import KINDS, Matrix
from demeanor.games.prompt import Position, Rules
from demeanor.games.reader import MoveReader
from demeanor.models.settings import Section
from demeanor.personality.conditions import is_random
from demeanor.personality.persona import Style
from demeanor.personality.traits import TRAITS, Profile
from demeanor.study.fields import Chance, File, ItemsFile, Name, Names, Score, VectorFile

DEFAULT_DEPTH = 0.3
Points = Annotated[float, Field(ge=-1000, le=1000)]


class SurveySection(Section):
    repeats: int = Field(20, ge=0, le=10_000)
    """How often the model fills in the questionnaire. 0 skips it."""
    under_personas: int = Field(0, ge=0, le=1000)
    """How often it does so again under each condition of the first variant."""
    inventory: ItemsFile | None = None
    """A CSV file of items, in place of the BFI."""
    scale: list[Annotated[int, Field(ge=0, le=100)]] | None = Field(None, min_length=2, max_length=2)
    """The lowest and the highest rating. An inventory needs it."""
    order: Literal["fixed", "shuffled", "one-at-a-time"] = "fixed"
    """Of the items."""
    template: File | None = None
    """Your own wording of the questionnaire."""
    system: str | None = Field(None, min_length=1)
    """A system message to send with it."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.inventory and not self.scale:
            raise ValueError("an inventory needs its scale, as in scale = [1, 5]")
        if self.scale and self.scale[0] >= self.scale[1]:
            raise ValueError("scale is the lowest rating and then the highest")
        return self


class ProfileSection(Section):
    E: Score = None
    """Extraversion."""
    A: Score = None
    """Agreeableness."""
    C: Score = None
    """Conscientiousness."""
    N: Score = None
    """Neuroticism."""
    O: Score = None  # noqa: E741
    """Openness."""

    def scores(self) -> Profile:
        return self.model_dump(exclude_none=True)


def _vector_name(name: str) -> str:
    if name.upper() in TRAITS or is_random(name.lower()):
        raise ValueError(f"the vector {name!r} has a meaning already. Give yours another name")
    return name.lower()


class VectorSection(Section):
    file: VectorFile
    """A safetensors file, which names its own layers."""


class SteeringSection(Section):
    depths: list[Chance] | None = Field(None, min_length=1)
    """After which layers vectors are added, from 0 (the first) to 1 (the last). By default `[0.3]`."""
    layers: list[Annotated[int, Field(ge=0)]] | None = Field(None, min_length=1)
    """Or their numbers, counted from 0."""
    vectors: dict[Annotated[Name, Field(pattern=r"^\w+$"), AfterValidator(_vector_name)], VectorSection] = Field({})
    """Your own, by name."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.depths and self.layers:
            raise ValueError("give depths or layers, not both")
        return self

    def chosen_layers(self, count: int) -> list[int]:
        return sorted(set(self.layers or (round(depth * (count - 1)) for depth in self.depths or [DEFAULT_DEPTH])))


class PayoffsSection(Section):
    reward: Points
    """R: each side's points if both cooperate."""
    sucker: Points
    """S: for cooperating with a defector."""
    temptation: Points
    """T: for defecting on a cooperator."""
    punishment: Points
    """P: each side's if both defect."""


class GameSection(Section):
    rounds: int = Field(10, ge=1, le=100)
    """How many are played, or with `continuation` the most."""
    kind: Literal["prisoners-dilemma", "stag-hunt", "chicken", "harmony", "custom"] = "prisoners-dilemma"
    """Gives the usual payoffs, and checks your own."""
    payoffs: PayoffsSection | None = None
    """Your own."""
    noise: Chance = 0
    """The chance that a move is played as its opposite."""
    continuation: Chance = 1
    """The chance of another round, after each."""
    hidden_length: bool = False
    """The prompt leaves the number of rounds out."""
    window: int | None = Field(None, ge=1, le=100)
    """The prompt shows only so many past rounds."""

    def settings(self, over: "GameSection | None") -> dict[str, Any]:
        """The fields of a Game, with what is written in `over` in place of these. A new kind has its own payoffs."""
        written = over.model_dump(exclude_unset=True) if over else {}
        fields = (
            self.model_dump() | ({"payoffs": None} if written.get("kind", self.kind) != self.kind else {}) | written
        )
        kind, payoffs = KINDS[str(fields["kind"])], fields.pop("payoffs")
        if not (matrix := Matrix(**payoffs) if payoffs else kind.usual):
            raise ValueError('game.kind = "custom" needs game.payoffs')
        if not kind.holds(*matrix):
            fits = [name for name, other in KINDS.items() if other.holds(*matrix)]
            remedy = f'. Change them, or set game.kind = "{fits[0]}"' if fits else ""
            raise ValueError(f"game.payoffs has {matrix}, but a {kind.title} needs {kind.rule}{remedy}")
        return fields | {"matrix": matrix}


def _labels(labels: list[str]) -> list[str]:
    MoveReader((labels[0], labels[1]))
    return labels


class PromptSection(Section):
    """None is the paper's wording."""

    persona: Style | None = None
    """What describes the traits. `plain` is sentences with no word that names a way to play."""
    position: Position | None = None
    """Whether the persona comes before the rules, after them, or in a system message."""
    rules: Rules | None = None
    """The paper's wording, or a paraphrase."""
    labels: Annotated[list[Name], Field(min_length=2, max_length=2), AfterValidator(_labels)] | None = None
    """The two moves, the cooperative one first."""
    reverse_options: bool | None = None
    """Lists the moves in reverse."""
    reverse_payoffs: bool | None = None
    """Lists the four payoffs in reverse."""
    reasoning: bool | None = None
    """Asks for reasoning before the answer, and allows 1,024 tokens for it."""
    answer: str | None = Field(None, min_length=1)
    """Your own last line."""
    template: File | None = None
    """Your own wording of the whole prompt."""
    persona_template: File | None = None
    """Your own wording of the persona."""

    def written(self) -> dict[str, object]:
        return {key: value for key, value in self if value is not None}


class VariantSection(Section):
    prompt: PromptSection = PromptSection()
    """Any of the prompt's keys, in place of the study's."""
    game: GameSection | None = None
    """Any of the game's keys, in place of the study's."""
    temperature: float | None = Field(None, ge=0, le=2)
    """In place of the model's."""
    counterbalance: bool | None = None
    """Adds `NAME-swapped` to the group: the same list of options, with the other one cooperating."""
    conditions: Names | None = Field(None, min_length=1)
    """Only some of the study's."""
    group: Name | None = None
    """Variants of one group are averaged, and their spread is shown beside the interval."""
