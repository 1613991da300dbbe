"""The games of the full study on SmolLM3-3B's shape, with random weights, against batched `generate`.

The histories are those of the stand-in's diffuse player. Random weights never end a reply, so each is held to one
pass over the prompt and its drafts here, and to the three tokens of a move in `generate`.
"""

import argparse
import asyncio
import time
from tempfile import TemporaryDirectory

import torch
import transformers
from local import Recorder, conversations, generate_seconds
from players import PROFILE, run

from demeanor.models.local.hardware import prepare
from demeanor.models.local.model import LocalModel
from demeanor.models.settings import ModelSettings

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default="HuggingFaceTB/SmolLM3-3B", help="only its config and tokenizer are read")
parser.add_argument("--device", default="cuda")
parser.add_argument("--trials", type=int, default=100)
parser.add_argument("--sample", type=int, default=1024, help="moves to time `generate` on")
options = parser.parse_args()


async def replay(model, rounds):
    return [answer for asks in rounds async for answer in model.sample(asks)]


with TemporaryDirectory() as folder:
    moves = conversations(run(recorder := Recorder(), folder, trials=options.trials, **PROFILE))
model = LocalModel(ModelSettings(name=f"hf/{options.model}", device=options.device))
with model.device:
    network = transformers.AutoModelForCausalLM.from_config(model.checkpoint.config, dtype=torch.bfloat16).eval()
theirs = generate_seconds(network, model.checkpoint, moves, options.sample, 128, max_new_tokens=3)
model.use(prepare(network, model.device))
start = time.perf_counter()
draws = len(asyncio.run(replay(model, recorder.rounds)))
ours = time.perf_counter() - start
print(f"{type(model.passes).__name__}: {ours:.1f} s for {draws:,} draws and {model.passes.computed:,} tokens")
print(f"generate: {theirs:,.0f} s for {len(moves):,} moves, from a sample of {options.sample} ({theirs / ours:.0f}x)")
