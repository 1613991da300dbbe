"""A variant: one game, in one wording."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from demeanor.errors import InputError
from demeanor.games.game import Game
from demeanor.games.prompt import Layout, move_prompt
from demeanor.models.protocol import Message
from demeanor.personality.conditions import Condition
from demeanor.personality.persona import persona_text
from demeanor.personality.traits import HIGHEST, LOWEST, TRAITS, Profile

_MIDDLE = dict.fromkeys(TRAITS, 3.0)
_MARK = "\x00text\x00"
_AS_IN_THE_PAPER = {"persona": "both", "position": "before", "rules": "paper"}


@dataclass(frozen=True)
class Variant:
    name: str
    group: str
    """Variants of one group are averaged where wordings are compared."""
    conditions: tuple[Condition, ...]
    game: Game
    layout: Layout
    keys: Mapping[str, Any]
    """All in its wording that differs from the paper."""

    @classmethod
    def of(
        cls, name: str, group: str, conditions: tuple[Condition, ...], game: Game, keys: Mapping[str, Any]
    ) -> "Variant":
        keys = {k: v for k, v in keys.items() if v is not False and v != _AS_IN_THE_PAPER.get(k)}
        layout = Layout(**{field.name: keys[field.name] for field in fields(Layout) if field.name in keys})
        return cls(name, group, conditions, replace(game, labels=tuple(keys.get("labels", Game.labels))), layout, keys)

    def persona(self, condition: Condition, own: Profile) -> str | None:
        if profile := condition.profile(own):
            return persona_text(profile, self.keys.get("persona", "both"), self.keys.get("persona_template"))
        return condition.text

    def messages(
        self, persona: str | None, own: str, other: str, question: str | None = None, message: str = ""
    ) -> tuple[Message, ...]:
        user = Message("user", move_prompt(self.game, persona, own, other, self.layout, question, message))
        return (Message("system", persona), user) if persona and self.layout.position == "system" else (user,)

    def check(self, cast: Sequence[Condition], asks_questions: bool, has_messages: bool) -> None:
        """Refuses templates that would drop something which the study says, before anything is bought."""
        template = self.layout.sources()[0].name
        histories = [("CD" * played)[:played] for played in range(self.game.rounds)]
        prompts = [self._text(None, x) for x in histories] + [self._text(self.persona(c, _MIDDLE), "") for c in cast]
        if any(c.scores is not None or c.text for c in cast):
            if not all(_MARK in self._text(_MARK, history) for history in histories):
                raise InputError(f"{template} leaves the persona out of the prompt. Add {{{{ persona }}}} to it.")
            for trait in {trait for condition in cast for trait in condition.scores or ()}:
                if len({self.persona(Condition("", {trait: x}), _MIDDLE) for x in (LOWEST, HIGHEST)}) == 1:
                    raise InputError(f"{self.keys['persona_template'].name} leaves {TRAITS[trait]} out of the persona.")
        if self.game.rounds > 1 and len({self._text(None, own, other) for own in "CD" for other in "CD"}) < 4:
            raise InputError(f"{template} does not tell the model what has been played. Add the history to it.")
        if missing := [label for label in self.game.labels if label not in prompts[0]]:
            raise InputError(f"{template} never names the move {missing[0]!r}. Set labels to the words that it uses.")
        if asks_questions and _MARK not in self._text(None, "", question=_MARK):
            raise InputError(f"comprehension puts its questions in place of {{{{ answer }}}}, which {template} lacks.")
        if has_messages and not all(_MARK in self._text(None, history, message=_MARK) for history in histories):
            raise InputError(f"{template} leaves the opponent's message out. Add {{{{ message }}}} to it.")
        for key in self.keys.keys() - {"temperature", "reasoning", "labels", "template", "persona_template"}:
            rest = {other: value for other, value in self.keys.items() if other != key}
            if Variant.of("", "", (), self.game, rest)._sample() == self._sample():
                raise InputError(f"Variant {self.name!r} sets {key!r}, but its templates make no use of that.")
        for variable, other in self._other_rules().items():
            if replace(self, game=other)._sample() == self._sample():
                or_else = ", or set game.hidden_length = true" * (variable == "rounds")
                raise InputError(f"{template} does not state the true rules. Add {{{{ {variable} }}}} to it{or_else}.")

    def _other_rules(self) -> dict[str, Game]:
        """Games that its prompt must not also fit, by the variable that would tell them apart."""
        game = self.game
        others = {
            "rounds": game if game.hidden_length else replace(game, rounds=game.rounds + 1),
            "payoffs": replace(game, matrix=Game.matrix),
            "noise": replace(game, noise=0),
            "continuation": replace(game, continuation=1),
        }
        return {variable: other for variable, other in others.items() if other != game}

    def _text(self, persona: str | None, own: str, other: str | None = None, **extra: str) -> str:
        return "\n\n".join(
            part.content for part in self.messages(persona, own, own if other is None else other, **extra)
        )

    def _sample(self) -> tuple[Message, ...]:
        return self.messages(self.persona(Condition("", {}), _MIDDLE), "", "")
