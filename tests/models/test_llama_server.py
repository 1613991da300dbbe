"""Opt-in: needs llama-server on the PATH, and SmolLM2-360M-Instruct as an unquantised GGUF file."""

import os

import pytest
from players import PROFILE, run
from servers import llama_server


@pytest.mark.skipif("DEMEANOR_GGUF" not in os.environ, reason="DEMEANOR_GGUF is not set")
def test_first_moves_match_the_same_checkpoint_under_hf(tmp_path):
    # Defect has about 1% here, which the server's default min_p would erase.
    keys = PROFILE | {"conditions": ["A-1"], "opponents": ["ALLC"], "game.rounds": 1, "trials": 600}
    with llama_server(os.environ["DEMEANOR_GGUF"]) as url:
        served = run({"name": "llamacpp/model", "base_url": url}, tmp_path, **keys)
    exact = run("hf/HuggingFaceTB/SmolLM2-360M-Instruct", tmp_path, method="expect", **keys).cells["cooperation"][0]
    sampled = served.cells["cooperation"][0]
    print(f"llama-server {sampled:.4f}, hf/ {exact:.4f}")
    assert sampled < 1
    assert abs(sampled - exact) < 3 * (exact * (1 - exact) / 600) ** 0.5
    assert not any("independent" in note for note in served.notes)
    assert "/" not in served.usage["served_by"][0]
