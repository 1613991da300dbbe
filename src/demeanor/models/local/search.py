"""Walking the tree of replies to many prompts at once, to draw from it or to weigh it.

A branch is the start of a reply together with its share: the draws that have all chosen those tokens, or their
probability. Drafts only decide which logits a pass computes. They never touch which token is chosen.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Generic, Protocol, TypeVar

import torch
from torch import Tensor

from demeanor.errors import DemeanorError, InputError
from demeanor.models.local.checkpoint import Checkpoint
from demeanor.models.local.passes import Passes, Query, Tokens, shared_length
from demeanor.models.protocol import Ask, Form, Reply, Steer, stable_hash

Share = TypeVar("Share")

SMALLEST_BRANCH = 3e-4
"""A less likely first token is not worth a pass, and its mass stays unresolved."""
GROWTH = 1.5
"""The bar rises with each token: a reply that has not answered yet is probably prose, which branches without end."""
_ENCODE_AT_ONCE = 256


class Splitter(Protocol[Share]):
    def whole(self, ask: Ask) -> Share: ...

    def split(self, share: Share, probabilities: Tensor, position: int) -> dict[int, Share]:
        """Divides a share among next tokens."""

    def worth_a_pass(self, share: Share, length: int) -> bool: ...


class Draws:
    """Each draw takes each token by inverting the distribution at a number of its own."""

    def whole(self, ask: Ask) -> list[int]:
        return list(ask.seeds)

    def split(self, share: list[int], probabilities: Tensor, position: int) -> dict[int, list[int]]:
        cumulative = probabilities.cumsum(0)
        uniform = cumulative.new_tensor([stable_hash(seed, position) >> 10 for seed in share]) / 2**52
        tokens = torch.searchsorted(cumulative, uniform * cumulative[-1], right=True).tolist()
        groups = defaultdict(list)
        for seed, token in zip(share, tokens, strict=True):
            groups[token].append(seed)
        return groups

    def worth_a_pass(self, share: list[int], length: int) -> bool:
        return True


class Mass:
    def whole(self, ask: Ask) -> float:
        return 1.0

    def split(self, share: float, probabilities: Tensor, position: int) -> dict[int, float]:
        masses, tokens = (share * probabilities).topk(min(64, len(probabilities)))
        return {token: mass for token, mass in zip(tokens.tolist(), masses.tolist(), strict=True) if mass > 1e-6}

    def worth_a_pass(self, share: float, length: int) -> bool:
        return share >= SMALLEST_BRANCH * GROWTH ** (length - 1)


@dataclass(frozen=True)
class Branch(Generic[Share]):
    ask: Ask
    prompt: Tokens
    reply: Tokens
    share: Share


@dataclass(frozen=True)
class Step(Generic[Share]):
    """What one pass brought: replies that ended, and asks that have no branch left."""

    ended: list[tuple[Ask, Reply, Share]]
    finished: list[Ask]


class Search(Generic[Share]):
    def __init__(self, checkpoint: Checkpoint, passes: Passes, ends: set[int], splitter: Splitter[Share]) -> None:
        self._checkpoint, self._passes, self._ends, self._splitter = checkpoint, passes, ends, splitter
        self._text = lru_cache(4096)(checkpoint.decode)
        self._drafts = lru_cache(4096)(self._draft)

    def steps(self, asks: Sequence[Ask]) -> Iterator[Step[Share]]:
        """Replies under way ride along with the next prompts, so that passes stay full."""
        self._passes.next_round()
        waiting, growing = self._roots(asks), list[Branch[Share]]()
        previous: dict[Steer | None, Tokens] = {}
        own: dict[int, int] = {}  # for each ask, the tokens that it does not share with the one before
        most = max(32, self._passes.batch // 16)  # branches in a pass: each holds several rows of logits
        while True:
            branches, growing = growing[:most], growing[most:]
            # Replies that outgrow the cache together would evict one another's prompts at every token.
            held = sum({id(b.ask): own[id(b.ask)] for b in branches + growing}.values()) + sum(
                len(b.reply) for b in branches
            )
            room = min(self._passes.batch - 4 * len(branches), self._passes.capacity // 2 - held)
            while (not branches or (room > 0 and len(branches) < most)) and (root := next(waiting, None)):
                own[id(root.ask)] = len(root.prompt) - shared_length(root.prompt, previous.get(root.ask.steer, ()))
                room -= own[id(root.ask)] + 4
                branches.append(root)
                previous = {root.ask.steer: root.prompt}
            if not branches:
                return
            step = Step[Share]([], [])
            for branch, rows in zip(branches, self._logits(branches), strict=True):
                self._grow(branch, rows, step, growing)
            alive = {id(branch.ask) for branch in growing}
            step.finished.extend({id(b.ask): b.ask for b in branches if id(b.ask) not in alive}.values())
            yield step

    def _roots(self, asks: Sequence[Ask]) -> Iterator[Branch[Share]]:
        ordered = sorted(asks, key=lambda ask: ask.order)
        limit = getattr(self._checkpoint.config.get_text_config(), "max_position_embeddings", None)
        for start in range(0, len(ordered), _ENCODE_AT_ONCE):
            chunk = ordered[start : start + _ENCODE_AT_ONCE]
            prompts = self._checkpoint.encode(self._checkpoint.render([ask.messages for ask in chunk]))
            for ask, prompt in zip(chunk, prompts, strict=True):
                if limit and len(prompt) + ask.decoding.max_tokens > limit:
                    raise InputError(
                        f"A prompt of {len(prompt):,} tokens and a reply of {ask.decoding.max_tokens:,} exceed the "
                        f"model's context of {limit:,}. Lower game.rounds or max_tokens."
                    )
                yield Branch(ask, tuple(prompt), (), self._splitter.whole(ask))

    def _logits(self, branches: list[Branch[Share]]) -> list[dict[Tokens, Tensor]]:
        """For each branch, the logits after its reply and after each token of its drafts."""
        drafts = [self._drafts(branch.ask.form, branch.reply) for branch in branches]
        queries = [
            Query(branch.prompt + branch.reply + draft, len(draft) + 1, branch.ask.steer)
            for branch, own in zip(branches, drafts, strict=True)
            for draft in own
        ]
        rows = iter(self._passes.logits(queries))
        return [
            {branch.reply + draft[:index]: row for draft in own for index, row in enumerate(next(rows))}
            for branch, own in zip(branches, drafts, strict=True)
        ]

    def _draft(self, form: Form | None, reply: Tokens) -> list[Tokens]:
        text = self._text(reply)
        drafts = []
        for guess in form.drafts(text) if form else ():
            whole, before, alone = self._checkpoint.encode([text + guess, text, guess])
            drafts.append(tuple(whole[len(before) :] if whole[: len(before)] == before else alone))
        return drafts or [()]

    def _grow(
        self, branch: Branch[Share], rows: dict[Tokens, Tensor], step: Step[Share], growing: list[Branch[Share]]
    ) -> None:
        ask = branch.ask
        probabilities = _probabilities(rows[branch.reply], ask.decoding.temperature)
        for token, share in self._splitter.split(branch.share, probabilities, len(branch.reply)).items():
            child = Branch(ask, branch.prompt, (*branch.reply, token), share)
            if token in self._ends:
                step.ended.append((ask, Reply(self._text(branch.reply)), share))
            elif ask.form and ask.form.settled(self._text(child.reply)):
                step.ended.append((ask, Reply(self._text(child.reply)), share))
            elif len(child.reply) >= ask.decoding.max_tokens:
                step.ended.append((ask, Reply(self._text(child.reply), "length"), share))
            elif child.reply in rows:
                self._grow(child, rows, step, growing)
            elif self._splitter.worth_a_pass(share, len(child.reply)):
                growing.append(child)


def _probabilities(logits: Tensor, temperature: float) -> Tensor:
    """The whole vocabulary at the study's temperature, and no other sampler."""
    logits = (logits.cpu() if logits.is_mps else logits).double()  # MPS has no float64
    if not logits.max().isfinite():
        raise DemeanorError("The model's logits are not finite. Its weights are damaged, or overflow on this device.")
    if temperature == 0:
        return torch.nn.functional.one_hot(logits.argmax(), len(logits)).double()
    return (logits / temperature).softmax(0)
