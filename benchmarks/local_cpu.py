"""Local models on a CPU: against `generate`, against llama.cpp, and against the machine's matmul rate."""

import argparse
import time
from tempfile import TemporaryDirectory

import torch
import transformers
from local import conversations, generate_seconds
from players import PROFILE
from servers import llama_server

from demeanor.engine.progress import Progress
from demeanor.job import prepare
from demeanor.models.local.hardware import TORCH_THREAD, matmul_rate

SMALL, LARGE = "HuggingFaceTB/SmolLM2-360M-Instruct", "HuggingFaceTB/SmolLM3-3B"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--gguf", help=f"{SMALL} as an unquantised GGUF file, for a llama-server on the PATH")
parser.add_argument("--llama-trials", type=int, default=2, help="its time a distinct prompt is scaled up")
parser.add_argument("--only", choices=["others", "matmul"])
options = parser.parse_args()


def play(model, **keys):
    """Returns the seconds that the games took, the results, and a local model with its passes."""
    with TemporaryDirectory() as folder:
        job = prepare("paper", model, folder, None, PROFILE | {"conditions": ["A-1"]} | keys)
        model = job.agents[0].model
        passes = TORCH_THREAD.submit(model.load).result() if job.agents[0].is_local else None
        start = time.perf_counter()
        results = job.run(Progress(), report=False)
        return time.perf_counter() - start, results, model, passes


def against_others():
    ours, results, model, passes = play({"name": f"hf/{SMALL}", "device": "cpu"})
    moves = conversations(results)
    distinct = list(dict.fromkeys(moves))
    print(f"{SMALL}: {ours:.0f} s for {len(moves):,} moves, {len(distinct):,} prompts, {passes.computed:,} tokens")
    # The better of the two precisions: which one that is depends on the processor.
    networks = [
        transformers.AutoModelForCausalLM.from_pretrained(SMALL, dtype=x) for x in (torch.float32, torch.bfloat16)
    ]
    network = min(networks, key=lambda x: generate_seconds(x, model.checkpoint, moves, 2, 2, max_new_tokens=4))
    for name, prompts in (("a row a move", moves), ("distinct prompts only", distinct)):
        theirs = generate_seconds(network, model.checkpoint, prompts, 24, 8, max_new_tokens=16)
        print(
            f"generate in {network.dtype}, {name}: {theirs:,.0f} s from a sample of 24 ({theirs / ours:.1f}x)",
            flush=True,
        )
    if options.gguf:
        with llama_server(options.gguf) as url:
            seconds, theirs, _, _ = play({"name": "llamacpp/model", "base_url": url}, trials=options.llama_trials)
        scaled = seconds * len(distinct) / len(set(conversations(theirs)))
        print(
            f"llamacpp/: {scaled:,.0f} s from {options.llama_trials} trials in {seconds:.0f} s ({scaled / ours:.1f}x)"
        )


def share_of_matmul_rate():
    before = matmul_rate(torch.device("cpu"))
    seconds, _, model, passes = play({"name": f"hf/{LARGE}", "device": "cpu"}, game={"rounds": 4})
    peak, config = max(before, matmul_rate(model.device)), model.checkpoint.config
    rate = 2 * (model.size.parameters - config.vocab_size * config.hidden_size) * passes.computed / seconds
    print(
        f"{LARGE}: {passes.computed / seconds:.0f} tokens a second, "
        f"{rate / 1e9:.0f} of {peak / 1e9:.0f} GFLOPS ({rate / peak:.0%})"
    )


if options.only != "matmul":
    against_others()
if options.only != "others":
    share_of_matmul_rate()
