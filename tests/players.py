"""Models of the user's own kind, which answer in this process from known probabilities."""

from random import Random

import numpy as np
import standin

import demeanor
from demeanor.models import Answer, Odds, Reply

PROFILE = {"profile": standin.MEASURED, "survey": {"repeats": 0}}


class Scripted:
    """`reply(prompt, random)` writes each reply."""

    def __init__(self, reply, identity="scripted"):
        self.reply, self.identity = reply, identity
        self.draws = 0

    async def sample(self, asks):
        for ask in asks:
            prompt = "\n\n".join(message.content for message in ask.messages)
            for seed in ask.seeds:
                self.draws += 1
                reply = self.reply(prompt, Random(seed))
                yield Answer(ask, {seed: Reply(reply) if isinstance(reply, str) else reply})


class Policy(Scripted):
    """Plays `cooperates(profile, history, rounds)`, and can give its probabilities."""

    def __init__(self, cooperates, identity="policy"):
        super().__init__(self._reply, identity)
        self.cooperates, self.prompts = cooperates, set()

    def chance(self, prompt):
        self.prompts.add(hash(prompt))
        return self.cooperates(*standin.read_game(prompt))

    def _reply(self, prompt, random):
        if "Talks a lot" in prompt:
            return standin.questionnaire(prompt)
        if "Question:" in prompt:
            return "3"
        return "Cooperate" if random.random() < self.chance(prompt) else "Defect"

    async def weigh(self, asks):
        for ask in asks:
            chance = self.chance(ask.messages[-1].content)
            yield Odds(ask, {"C": 0.9 * chance, "D": 0.9 * (1 - chance)})


class Steered(Policy):
    """Has four layers of width 64. Their first unit is agreeableness, and a hard push in any direction breaks it."""

    def __init__(self):
        super().__init__(None, "steered")
        self.read = 0

    def shape(self):
        return 4, 64

    async def activations(self, conversations):
        for (message,) in conversations:
            self.read += 1
            warmth = sum(word in message.content for word in ("warm", "gentle", "highly agreeable"))
            yield np.tile(np.float32([warmth, *[0] * 62, 1]), (4, 1))

    def under(self, ask):
        """Takes on the ask's vector. False if that breaks it."""
        push = sum(ask.steer.offsets.values()) if ask.steer else np.zeros(64)
        self.cooperates = lambda profile, *_: (profile["A"] - 1) / 4 if profile else np.clip(0.5 + push[0], 0, 1)
        return np.linalg.norm(push) < 1

    async def sample(self, asks):
        for ask in asks:
            intact = self.under(ask)
            async for answer in super().sample([ask]):
                yield answer if intact else Answer(ask, dict.fromkeys(answer.replies, Reply("the the the")))

    async def weigh(self, asks):
        for ask in asks:
            intact = self.under(ask)
            async for odds in super().weigh([ask]):
                yield odds if intact else Odds(ask, {})


class Anything(Steered):
    """Answers any bundled study, in any wording."""

    def chance(self, prompt):
        return standin.any_chance(prompt)

    def _reply(self, prompt, random):
        if "Talks a lot" in prompt:
            return standin.questionnaire(prompt)
        return standin.any_labels(prompt)[random.random() > self.chance(prompt)]


def player(name):
    return Policy(standin.PLAYERS[name].cooperates, name)


def run(models, out, study="paper", **keys):
    return demeanor.run(study, models=models, out=out, **{"progress": False, "report": False} | keys)


def truth(name, cells, rounds=10):
    """The true cooperation and payoff of each row of the cells table."""
    profiles = standin.conditions()
    pairs = zip(cells["condition"], cells["opponent"], strict=True)
    return [
        standin.truth(standin.PLAYERS[name], profiles[condition], opponent, rounds) for condition, opponent in pairs
    ]


def assert_true_cells(name, cells, rounds=10):
    """95% intervals may miss a few of many cells, but none by far."""
    missed = 0
    for cell, values in zip(cells.to_dict("records"), truth(name, cells, rounds), strict=True):
        for outcome, value in zip(("cooperation", "payoff"), values, strict=True):
            low, high = cell[f"{outcome}_low"], cell[f"{outcome}_high"]
            missed += not low <= value <= high
            assert abs(cell[outcome] - value) < high - low, (cell, value)
    assert missed <= max(1, 0.1 * len(cells))
