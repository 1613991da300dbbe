"""A variant: one wording of the persona and the game."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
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
    """All that differs from the paper."""

    @classmethod
    def of(
        cls, name: str, group: str, conditions: tuple[Condition, ...], rounds: int, keys: Mapping[str, Any]
    ) -> "Variant":
        keys = {k: v for k, v in keys.items() if v is not False and v != _AS_IN_THE_PAPER.get(k)}
        game = Game(rounds, labels=tuple(keys.get("labels", Game.labels)))
        layout = Layout(**{field.name: keys[field.name] for field in fields(Layout) if field.name in keys})
        return cls(name, group, conditions, game, layout, keys)

    def persona(self, condition: Condition, own: Profile) -> str | None:
        if profile := condition.profile(own):
            return persona_text(profile, self.keys.get("persona", "both"), self.keys.get("persona_template"))
        return condition.text

    def messages(self, persona: str | None, own: str, other: str, question: str | None = None) -> tuple[Message, ...]:
        user = Message("user", move_prompt(self.game, persona, own, other, self.layout, question))
        return (Message("system", persona), user) if persona and self.layout.position == "system" else (user,)

    def check(self, asks_questions: bool) -> None:
        """Refuses templates that would drop something which the study says, before anything is bought."""
        template = self.layout.sources()[0].name
        histories = [("CD" * played)[:played] for played in range(self.game.rounds)]
        prompts = [self._text(self.persona(c, _MIDDLE), "") for c in self.conditions] + [
            self._text(None, x) for x in histories
        ]
        if any(c.scores is not None or c.text for c in self.conditions):
            if not all(_MARK in self._text(_MARK, history) for history in histories):
                raise InputError(f"{template} leaves the persona out of the prompt. Add {{{{ persona }}}} to it.")
            for trait in {trait for condition in self.conditions for trait in condition.scores or ()}:
                if len({self.persona(Condition("", {trait: x}), _MIDDLE) for x in (LOWEST, HIGHEST)}) == 1:
                    raise InputError(f"{self.keys['persona_template'].name} leaves {TRAITS[trait]} out of the persona.")
        if self.game.rounds > 1 and len({self._text(None, own, other) for own in "CD" for other in "CD"}) < 4:
            raise InputError(f"{template} does not tell the model what has been played. Add the history to it.")
        if missing := [label for label in self.game.labels if label not in prompts[0]]:
            raise InputError(f"{template} never names the move {missing[0]!r}. Set labels to the words that it uses.")
        if asks_questions and _MARK not in self._text(None, "", question=_MARK):
            raise InputError(f"comprehension puts its questions in place of {{{{ answer }}}}, which {template} lacks.")
        for key in self.keys.keys() - {"temperature", "reasoning", "labels", "template", "persona_template"}:
            rest = {other: value for other, value in self.keys.items() if other != key}
            if Variant.of("", "", (), self.game.rounds, rest)._sample() == self._sample():
                raise InputError(f"Variant {self.name!r} sets {key!r}, but its templates make no use of that.")

    def _text(self, persona: str | None, own: str, other: str | None = None, question: str | None = None) -> str:
        messages = self.messages(persona, own, own if other is None else other, question)
        return "\n\n".join(message.content for message in messages)

    def _sample(self) -> tuple[Message, ...]:
        return self.messages(self.persona(Condition("", {}), _MIDDLE), "", "")
