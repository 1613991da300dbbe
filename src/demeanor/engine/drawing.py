"""Drawing replies: the request for a prompt is shared, and each slot's draw is its own."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from demeanor.analysis.independence import Agreement
from demeanor.engine.source import Source
from demeanor.errors import DemeanorError, InputError
from demeanor.models.protocol import Answer, Decoding, Reply, stable_hash
from demeanor.store.records import Draw, Prompt, Slot

ATTEMPTS = 5
HOPELESS_REPLIES = 50


class CopiesFound(Exception):
    """The choices of one request are not independent, so what was played on them must be played again."""

    def __init__(self, source: Source) -> None:
        self.source = source


class Outcome(NamedTuple):
    """`reading` is None after five unreadable replies, or if the run stopped first."""

    reading: str | None
    draw: int | None
    replies: int
    unreadable: int


@dataclass(slots=True)
class _Wanted:
    """All that is wanted of one address."""

    prompt: Prompt
    digest: bytes
    id: int | None
    stored: dict[Slot, list[Draw]]
    draws: dict[Slot, list[Draw]] = field(default_factory=dict)
    asked: dict[int, Slot] = field(default_factory=dict)
    work: float = 0

    def usable(self) -> list[Draw]:
        return [draw for draws in self.draws.values() for draw in draws if not draw.void]

    def outcome(self, slot: Slot) -> Outcome:
        """The first readable attempt. One that a lower cap cut off does not count against the five."""
        failed = 0
        for draw in self.draws[slot]:
            if draw.void:
                continue
            if draw.reading is not None:
                return Outcome(draw.reading, draw.id, failed + 1, failed)
            failed += not (draw.finish == "length" and draw.max_tokens < self.prompt.decoding.max_tokens)
        return Outcome(None, None, failed, failed)


class Drawer:
    def __init__(self, source: Source, seed: int) -> None:
        self._source, self._seed = source, seed
        self._any_readable = False
        self._unreadable: list[Reply] = []
        self.agreement = Agreement()
        self.cut_off_at: int | None = None
        self.used_temperature = True

    async def draw(self, turns: Sequence[tuple[Prompt, Slot]], trials: int, attempts: int = ATTEMPTS) -> list[Outcome]:
        source, purchases = self._source, self._source.purchases
        max_n = 1 if purchases.gives_copies(source.identity) else source.agent.max_n(trials)
        by_digest: dict[bytes, _Wanted] = {}
        by_prompt: dict[int, _Wanted] = {}
        for prompt, digest, known in source.addresses(prompt for prompt, _ in turns):
            if digest not in by_digest:
                by_digest[digest] = _Wanted(prompt, digest, known, purchases.draws(known, self._seed) if known else {})
            by_prompt[id(prompt)] = by_digest[digest]
        for prompt, slot in turns:
            wanted = by_prompt[id(prompt)]
            wanted.draws[slot] = wanted.stored.get(slot) or []
        waiting = list(by_digest.values())
        for wanted in waiting:
            source.replayed += len(replayed := wanted.usable())
            self._note(replayed, wanted.prompt.decoding)

        while not source.failure and (
            waiting := [wanted for wanted in waiting if self._assign_seeds(wanted, attempts)]
        ):
            await self._buy(waiting, max_n)

        for wanted in by_digest.values():
            self.agreement.add([(draw.request, draw.reading) for draw in wanted.usable()])
        if self.agreement.dependent():
            raise CopiesFound(source)
        return [by_prompt[id(prompt)].outcome(slot) for prompt, slot in turns]

    def _assign_seeds(self, wanted: _Wanted, attempts: int) -> bool:
        wanted.asked, address = {}, wanted.digest.hex()
        for slot, draws in wanted.draws.items():
            outcome = wanted.outcome(slot)
            if outcome.reading is None and outcome.unreadable < attempts:
                wanted.asked[stable_hash(address, self._seed, *slot, len(draws))] = slot
        return bool(wanted.asked)

    async def _buy(self, waiting: list[_Wanted], max_n: int) -> None:
        source = self._source
        # Sorted hashes deal a request's choices to trials in an order that is shuffled, and fixed beforehand.
        asks = [wanted.prompt.ask(tuple(sorted(wanted.asked)), max_n) for wanted in waiting]
        by_seed = {seed: wanted for wanted in waiting for seed in wanted.asked}
        for wanted in waiting:  # a local model reads a prompt once, however many draws it gives
            wanted.work = 1 / len(wanted.asked) + (0.02 if source.agent.is_local else 1 / max_n)
        source.meter.expect(sum(wanted.work for wanted in by_seed.values()))

        def keep(answer: Answer) -> None:
            if not answer.replies or not answer.replies.keys() <= by_seed.keys():
                raise DemeanorError("Its sample() must key each reply by one of the ask's seeds, and use each once.")
            (wanted, *_) = [by_seed.pop(seed) for seed in answer.replies]
            self._keep(wanted, answer)

        await source.buy(source.agent.model.sample(asks), keep)
        if by_seed:
            source.fail(DemeanorError("Its sample() ended without answering every seed."))

    def _keep(self, wanted: _Wanted, answer: Answer) -> None:
        source, rows = self._source, []
        for seed, reply in answer.replies.items():
            slot, answered = wanted.asked[seed], reply.finish in ("stop", "length")
            reading = wanted.prompt.form.read(reply.text, reply.finish == "length") if answered else None
            rows.append((slot, len(wanted.draws[slot]), reply, reading))
        assert wanted.id is not None
        draws = source.purchases.add_draws(source.identity, wanted.id, self._seed, answer, rows)
        for (slot, _, reply, reading), draw in zip(rows, draws, strict=True):
            wanted.draws[slot].append(draw)
            if reading is None and not wanted.prompt.steer:  # a vector that breaks the model is a result
                self._unreadable = [*self._unreadable[1 - HOPELESS_REPLIES :], reply]
        source.bought += len(draws)
        source.meter.advance(wanted.work * len(draws))
        self._note(draws, wanted.prompt.decoding)
        if not self._any_readable and len(self._unreadable) >= HOPELESS_REPLIES:
            raise DemeanorError(f"Its first {HOPELESS_REPLIES} replies are all unreadable. {self.diagnosis()}")

    def _note(self, draws: Iterable[Draw], decoding: Decoding) -> None:
        for draw in draws:
            self._any_readable |= draw.reading is not None
            if not draw.used_temperature:
                self.used_temperature = False
                if decoding.temperature_written:
                    raise InputError("It takes no temperature. Remove 'temperature'.")
            if draw.finish == "length" and draw.reading is None and draw.max_tokens >= decoding.max_tokens:
                self.cut_off_at = decoding.max_tokens

    def diagnosis(self) -> str:
        """Three unreadable replies, and the likely remedy."""
        shown = "".join(f"\n  {reply.text[:160]!r} ({reply.finish})" for reply in self._unreadable[-3:])
        cut = sum(reply.finish == "length" for reply in self._unreadable)
        remedy = "The model does not follow the answer format: try a larger or an instruction-tuned one."
        if self.cut_off_at and 2 * cut >= len(self._unreadable):
            remedy = (
                f"The cap of {self.cut_off_at} tokens, which hidden reasoning counts against, cut them off: "
                "raise max_tokens, or lower reasoning_effort."
            )
        return f"{'For example:' if shown else ''}{shown}\n{remedy}"
