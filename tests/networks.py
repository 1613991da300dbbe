"""Tiny networks with random weights, and checkpoints made of them."""

import torch
import transformers

from demeanor.models.local.packed import PackedPasses
from demeanor.models.local.passes import PlainPasses, Query

SMALLEST, SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM2-360M-Instruct"
SHAPE = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 4, "vocab_size": 99, "pad_token_id": 0}
HEADS = {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 16, "initializer_range": 0.1}
WINDOW = {"sliding_window": 24, "layer_types": ["sliding_attention", "full_attention"] * 2}
ARCHITECTURES = {
    "llama": ({}, PackedPasses),
    "qwen2": ({}, PackedPasses),
    "qwen3": ({}, PackedPasses),
    "smollm3": ({"use_cache": False}, PackedPasses),
    "gemma3_text": (WINDOW, PackedPasses),
    "mistral": ({"sliding_window": 24}, PackedPasses),
    "gemma2": (WINDOW, PlainPasses),  # caps its attention scores
    "lfm2": ({"layer_types": ["conv", "full_attention"] * 2}, PlainPasses),
    "mamba": ({}, PlainPasses),
}
CPU = torch.device("cpu")


def tiny(kind="llama", dtype=torch.float32, **changes):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **SHAPE | HEADS | ARCHITECTURES[kind][0] | changes)
    return transformers.AutoModelForCausalLM.from_config(config).to(dtype).eval()


def forest(random, count=12):
    """Sequences that fork at random, far beyond the sliding window and across blocks."""
    sequences = [tuple(random.choices(range(1, 99), k=70))]
    while len(sequences) < count:
        stem = random.choice(sequences)
        sequences.append(
            stem[: random.randint(1, len(stem))] + tuple(random.choices(range(1, 99), k=random.randint(3, 50)))
        )
    return [Query(tokens, random.randint(1, 3)) for tokens in sequences]


def save_checkpoint(path, **changes):
    """With a real tokenizer, and a chat template that writes the date."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMALLEST)
    tiny(vocab_size=len(tokenizer), **changes).save_pretrained(path)
    tokenizer.save_pretrained(path)
    (path / "chat_template.jinja").write_text('{{ strftime_now("%d %B %Y") }}: {{ messages[0].content }}')
    return path
