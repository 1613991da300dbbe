"""What the benchmarks of local models share."""

import time
from random import Random

import harness  # noqa: F401
import torch

from demeanor.games.game import Game
from demeanor.games.prompt import move_prompt
from demeanor.models import Message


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
        with torch.inference_mode():
            options = {"do_sample": True, "temperature": 0.7, "top_k": 0, "top_p": 1, "use_cache": True}
            network.generate(**inputs.to(network.device), **options, **length).cpu()
    return (time.perf_counter() - start) * len(prompts) / len(texts)
