from random import Random

import numpy as np
import pytest
import torch
from networks import CPU, SMALL, forest, save_checkpoint, tiny
from players import PROFILE, run

import demeanor
from demeanor import InputError, UnfinishedError
from demeanor.models import Steer
from demeanor.models.local import hardware
from demeanor.models.local.choice import choose_passes
from demeanor.models.local.residual import Residual


def steer(seed, *layers):
    return Steer(str(seed), {at: np.random.default_rng([seed, at]).standard_normal(64, np.float32) for at in layers})


def by_hand(network, query):
    """transformers' own pass, with hooks that share no code with ours."""
    layers = network.backbone.layers if hasattr(network, "backbone") else network.model.layers
    offsets = query.steer.offsets if query.steer else {}
    hooks = [layers[at].register_forward_hook(lambda *io, x=x: io[2] + torch.tensor(x)) for at, x in offsets.items()]
    logits = network(torch.tensor([query.tokens]), use_cache=False).logits[0, -query.wanted :]
    for hook in hooks:
        hook.remove()
    return logits


@pytest.mark.parametrize("kind", ["llama", "qwen3", "gemma3_text", "smollm3", "gemma2", "mamba"])
@torch.inference_mode()
def test_steered_passes_match_plain_ones_and_leave_nothing_behind(kind):
    passes, reference = choose_passes(hardware.prepare(tiny(kind), CPU)), tiny(kind)
    sequences = forest(Random(1), 4)
    mixed = [query._replace(steer=x) for x in (steer(1, 1), None, steer(2, 0, 3)) for query in sequences]
    for queries in (mixed, sequences, mixed[::-1]):
        found = [torch.stack(list(rows)) for rows in passes.logits(queries)]
        for query, rows in zip(queries, found, strict=True):
            torch.testing.assert_close(rows, by_hand(reference, query), atol=1e-4, rtol=0)
    assert min((found[at] - found[4 + at % 4]).abs().max() for at in (0, 1, 2, 3, 8, 9, 10, 11)) > 0.01
    assert not any(layer._forward_hooks for layer in passes.residual.layers)


def test_hooks_go_when_a_pass_fails():
    residual = Residual(tiny())
    with pytest.raises(KeyboardInterrupt), residual.steered([(steer(1, 1, 2), 5)]), residual.recorded():
        raise KeyboardInterrupt
    assert not any(layer._forward_hooks for layer in residual.layers)


def test_layers_that_cannot_be_found_can_be_named():
    network = tiny()
    network.adapters = torch.nn.ModuleList(torch.nn.Identity() for _ in range(4))
    with pytest.raises(InputError, match=r"layer_path, as one of: model\.layers, adapters"):
        _ = Residual(network).layers
    assert Residual(network, "model.layers").layers is network.model.layers


def test_a_real_model_is_steered_and_strength_0_is_baseline(tmp_path):
    keys = PROFILE | {"opponents": ["ALLD"], "game.rounds": 1, "method": "expect"}
    results = run(f"hf/{SMALL}", tmp_path, conditions=["A@-0.3", "baseline", "A@0"], **keys)
    steered, baseline, zero = results.moves["cooperate"][::2]
    assert zero == baseline
    assert abs(steered - baseline) > 1e-3
    alone = run(f"hf/{SMALL}", tmp_path / "alone", conditions=["baseline"], **keys)
    assert alone.moves["cooperate"][0] == pytest.approx(baseline, abs=1e-4)


def test_what_cannot_work_is_refused_before_any_game(tmp_path):
    model, keys = f"hf/{save_checkpoint(tmp_path / 'checkpoint')}", PROFILE | {"game.rounds": 1, "trials": 1}
    with pytest.raises(InputError, match=r"layer 4, .* 0 to 3"):
        demeanor.estimate(models=model, conditions="A@1", steering={"layers": [4]}, **keys)
    with pytest.raises(InputError, match=r"at 'blocks'.*model\.layers"):
        demeanor.estimate(models=model, conditions="A@1", layer_path="blocks", **keys)
    with pytest.raises(UnfinishedError, match="leaves its logits as they were") as caught:
        run(model, tmp_path / "run", conditions=["baseline", "A@0.000000001"], **keys)
    assert caught.value.exit_code == 2
