"""Drawing replies: the request for a prompt is shared, and each slot's draw is its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from demeanor.analysis.independence import Agreement
from demeanor.engine.source import Messages, Source
from demeanor.errors import DemeanorError, InputError
from demeanor.models.protocol import Answer, Ask, Form, Reply, stable_hash
from demeanor.store.records import Draw, Slot

ATTEMPTS = 5
HOPELESS_REPLIES = 50


class CopiesFound(Exception):
    """The choices of one request are not independent, so what was played on them must be played again."""


class Outcome(NamedTuple):
    """`reading` is None after five unreadable replies, or if the run stopped first."""

    reading: str | None
    draw: int | None
    replies: int
    unreadable: int


@dataclass(slots=True)
class _Prompt:
    messages: Messages
    digest: bytes
    id: int | None
    draws: dict[Slot, list[Draw]]
    asked: dict[int, Slot] = field(default_factory=dict)


class Drawer:
    def __init__(self, source: Source, seed: int) -> None:
        self._source, self._seed = source, seed
        self.agreement = Agreement()
        self._any_readable = False
        self.unreadable: list[Reply] = []
        """The latest new replies that could not be read."""
        self.cut_off_at: int | None = None
        self.used_temperature = True

    async def draw(
        self, wanted: Mapping[Messages, Sequence[Slot]], form: Form, trials: int
    ) -> dict[Messages, dict[Slot, Outcome]]:
        source = self._source
        decoding = source.agent.decoding(form)
        one_each = source.purchases.gives_copies(source.identity)
        max_n = 1 if one_each else source.agent.max_n(trials)
        prompts = []
        for (messages, slots), (digest, known) in zip(
            wanted.items(), source.prompts(decoding, list(wanted)), strict=True
        ):
            stored = source.purchases.draws(known, self._seed) if known else {}
            prompts.append(_Prompt(messages, digest, known, {slot: stored.get(slot, []) for slot in slots}))
        replayed = [draw for prompt in prompts for draws in prompt.draws.values() for draw in draws if not draw.void]
        source.replayed += len(replayed)
        self._note(replayed, decoding.max_tokens)

        waiting = prompts
        while not source.failure and (waiting := [p for p in waiting if self._assign_seeds(p, decoding.max_tokens)]):
            # Sorted hashes deal a request's choices to trials in an order that is shuffled, and fixed beforehand.
            await self._buy(
                {p.messages: p for p in waiting},
                [Ask(p.messages, decoding, tuple(sorted(p.asked)), form, max_n) for p in waiting],
                form,
            )

        for prompt in prompts:
            self.agreement.add([(d.request, d.reading) for draws in prompt.draws.values() for d in draws if not d.void])
        if self.agreement.dependent():
            raise CopiesFound
        return {
            p.messages: {slot: _outcome(draws, decoding.max_tokens) for slot, draws in p.draws.items()} for p in prompts
        }

    def _assign_seeds(self, prompt: _Prompt, cap: int) -> bool:
        prompt.asked, address = {}, prompt.digest.hex()
        for slot, draws in prompt.draws.items():
            outcome = _outcome(draws, cap)
            if outcome.reading is None and outcome.unreadable < ATTEMPTS:
                prompt.asked[stable_hash(address, self._seed, *slot, len(draws))] = slot
        return bool(prompt.asked)

    async def _buy(self, prompts: dict[Messages, _Prompt], asks: list[Ask], form: Form) -> None:
        source = self._source
        # A local model reads a prompt once however many draws it gives.
        work = {ask.messages: 1 / len(ask.seeds) + (0.02 if source.agent.is_local else 1 / ask.max_n) for ask in asks}
        source.meter.expect(sum(work[ask.messages] * len(ask.seeds) for ask in asks))

        def keep(answer: Answer) -> None:
            prompt = prompts[answer.ask.messages]
            assert prompt.id is not None
            rows = []
            for seed, reply in answer.replies.items():
                slot, answered = prompt.asked.pop(seed), reply.finish in ("stop", "length")
                reading = form.read(reply.text, reply.finish == "length") if answered else None
                rows.append((slot, len(prompt.draws[slot]), reply, reading))
            draws = source.purchases.add_draws(source.identity, prompt.id, self._seed, answer, rows)
            for (slot, _, reply, reading), draw in zip(rows, draws, strict=True):
                prompt.draws[slot].append(draw)
                self._any_readable |= reading is not None
                if reading is None:
                    self.unreadable = [*self.unreadable[1 - HOPELESS_REPLIES :], reply]
            source.bought += len(draws)
            source.meter.advance(work[prompt.messages] * len(draws))
            self._note(draws, answer.ask.decoding.max_tokens)
            if not self._any_readable and len(self.unreadable) >= HOPELESS_REPLIES:
                raise DemeanorError(f"Its first {HOPELESS_REPLIES} replies are all unreadable. {self.diagnosis()}")

        await source.buy(source.agent.model.sample(asks), keep)
        if not source.failure and any(prompt.asked for prompt in prompts.values()):
            source.failure = DemeanorError("Its sample() ended without answering every seed.")

    def _note(self, draws: list[Draw], cap: int) -> None:
        for draw in draws:
            self.used_temperature &= bool(draw.used_temperature)
            if draw.finish == "length" and draw.reading is None and draw.max_tokens >= cap:
                self.cut_off_at = cap
        if not self.used_temperature and self._source.agent.settings.temperature is not None:
            raise InputError(f"{self._source.agent.title} takes no temperature. Remove 'temperature'.")

    def diagnosis(self) -> str:
        """Three unreadable replies, and the likely remedy."""
        shown = "".join(f"\n  {reply.text[:160]!r} ({reply.finish})" for reply in self.unreadable[-3:])
        cut = sum(reply.finish == "length" for reply in self.unreadable)
        remedy = "The model does not follow the answer format: try a larger or an instruction-tuned one."
        if self.cut_off_at and 2 * cut >= len(self.unreadable):
            remedy = (
                f"The cap of {self.cut_off_at} tokens, which hidden reasoning counts against, cut them off: "
                "raise max_tokens, or lower reasoning_effort."
            )
        return f"{'For example:' if shown else ''}{shown}\n{remedy}"


def _outcome(draws: list[Draw], cap: int) -> Outcome:
    """The first readable attempt. One that a lower cap cut off does not count against the five."""
    failed = 0
    for draw in draws:
        if draw.void:
            continue
        if draw.reading is not None:
            return Outcome(draw.reading, draw.id, failed + 1, failed)
        failed += not (draw.finish == "length" and draw.max_tokens < cap)
    return Outcome(None, None, failed, failed)
