"""What steering costs in tokens a second, on the same prompts with and without a vector."""

import time
from itertools import product

import numpy as np
import torch

from demeanor.games.game import Game
from demeanor.games.prompt import move_prompt
from demeanor.models import Message, Steer
from demeanor.models.local.model import LocalModel
from demeanor.models.local.passes import Query
from demeanor.models.settings import ModelSettings

model = LocalModel(ModelSettings(name="hf/HuggingFaceTB/SmolLM2-360M-Instruct"))
(depth, width), passes = model.shape(), model.load()
offset = np.random.default_rng(0).standard_normal(width, np.float32)
WAYS = {"no vector": (), "one layer": (depth // 3,), "every layer": range(depth)}

rates = {way: [] for way in WAYS}
for repeat, (way, layers) in product(range(5), WAYS.items()):
    persona, steer = f"{repeat} {way}", Steer(way, dict.fromkeys(layers, offset)) if layers else None
    prompts = [[Message("user", move_prompt(Game(), persona, a + "C", b + "C"))] for a in "CD" for b in "CD"]
    queries = [Query(tuple(tokens), 1, steer) for tokens in model.checkpoint.encode(model.checkpoint.render(prompts))]
    before, start = passes.computed, time.perf_counter()
    with torch.inference_mode():
        passes.logits(queries)
    rates[way].append((passes.computed - before) / (time.perf_counter() - start))
for way, measured in rates.items():
    rate = np.median(measured)
    print(f"{way}: {rate:.0f} tokens a second ({rate / np.median(rates['no vector']) - 1:+.1%})")
