"""What the benchmarks of local models share."""

import time
from dataclasses import replace
from random import Random

import harness  # noqa: F401
from players import player

from demeanor.games.game import Game
from demeanor.games.prompt import move_prompt
from demeanor.models import Message
from demeanor.models.local.hardware import TORCH_THREAD


class Recorder:
    """The stand-in's diffuse player, which keeps each round's asks with their replies held to one token."""

    identity = "recorder"

    def __init__(self):
        self.player, self.rounds = player("diffuse"), []

    def sample(self, asks):
        self.rounds.append([replace(ask, decoding=replace(ask.decoding, max_tokens=1)) for ask in asks])
        return self.player.sample(asks)


def conversations(results):
    """The prompt behind each move of a run."""
    personas = results.conditions.set_index("condition")["persona"].fillna("")
    games = zip(results.games["condition"], results.games["moves"], results.games["opponent_moves"], strict=True)
    return [
        (Message("user", move_prompt(Game(), personas[condition], own[:at], other[:at])),)
        for condition, own, other in games
        for at in range(len(own))
    ]


def generate_seconds(network, checkpoint, prompts, sample, batch, **length):
    """What batched `generate` would take for all the prompts, from a random sample sorted by length."""
    texts = sorted(checkpoint.render(Random(0).sample(prompts, min(sample, len(prompts)))), key=len)
    start = time.perf_counter()
    for at in range(0, len(texts), batch):
        inputs = checkpoint.tokenizer(
            texts[at : at + batch], padding=True, padding_side="left", add_special_tokens=False, return_tensors="pt"
        )
        options = {"do_sample": True, "temperature": 0.7, "top_k": 0, "top_p": 1, "use_cache": True}
        TORCH_THREAD.submit(network.generate, **inputs.to(network.device), **options, **length).result().cpu()
    return (time.perf_counter() - start) * len(prompts) / len(texts)
