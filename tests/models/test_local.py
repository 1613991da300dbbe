import asyncio
import json
import shutil
from collections import Counter
from datetime import datetime
from random import Random

import pytest
import torch
import transformers
from networks import ARCHITECTURES, CPU, SMALL, SMALLEST, forest, save_checkpoint, tiny
from players import PROFILE, run

import demeanor
from demeanor import DemeanorError, InputError, UnfinishedError
from demeanor.engine.forms import MoveForm, RatingsForm
from demeanor.games.game import Game
from demeanor.games.prompt import move_prompt
from demeanor.models import Ask, Decoding, Message
from demeanor.models.local import hardware, packed
from demeanor.models.local.choice import choose_passes
from demeanor.models.local.model import LocalModel
from demeanor.models.local.packed import PackedPasses
from demeanor.models.local.passes import Query
from demeanor.models.settings import ModelSettings
from demeanor.personality.inventory import bfi44

MOVE = MoveForm(("Cooperate", "Defect"))


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.inference_mode():
        yield


def assert_same_logits(passes, network, queries):
    for query, rows in zip(queries, passes.logits(queries), strict=True):
        expected = network(torch.tensor([query.tokens]), use_cache=False).logits[0, -query.wanted :]
        torch.testing.assert_close(torch.stack(list(rows)), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_the_chosen_passes_match_transformers_own(kind):
    passes, queries = choose_passes(hardware.prepare(tiny(kind), CPU)), forest(Random(1), 16)
    assert type(passes) is ARCHITECTURES[kind][1]
    assert_same_logits(passes, tiny(kind), queries[:10])
    assert_same_logits(passes, tiny(kind), queries[6:])


def packed_passes(capacity, batch):
    network = hardware.prepare(tiny(), CPU)
    network.set_attn_implementation(packed.ATTENTION)
    return PackedPasses(network, capacity, batch)


def test_each_token_is_computed_once():
    passes, queries = packed_passes(4096, 50), [Query(query.tokens, 1) for query in forest(Random(2))]
    passes.logits(queries)
    assert passes.computed == len({q.tokens[: end + 1] for q in queries for end in range(len(q.tokens))})


def test_a_small_cache_stays_right_and_keeps_what_every_round_shares():
    passes, network, random = packed_passes(260, 64), tiny(), Random(3)
    stems = [tuple(random.choices(range(1, 99), k=50)) for _ in range(2)]
    for number in range(5):
        passes.next_round()
        before, count = passes.computed, 1 + 3 * max(0, number - 1)
        for stem in stems:
            tails = [(10 * number + i + 1, *random.choices(range(1, 99), k=29)) for i in range(count)]
            for start in range(0, count, 3):
                assert_same_logits(passes, network, [Query(stem + tail, 2) for tail in tails[start : start + 3]])
        assert passes.computed - before == 2 * (30 * count + 50 * (number == 0))


def test_running_out_of_memory_halves_the_batch(monkeypatch):
    passes, attend = packed_passes(4096, 512), packed._Row.attend

    def cramped(row, layer, *rest):
        if layer == 2 and len(row.tokens) > 40:
            raise torch.OutOfMemoryError
        return attend(row, layer, *rest)

    monkeypatch.setattr(packed._Row, "attend", cramped)
    assert_same_logits(passes, tiny(), forest(Random(4)))
    assert passes.batch <= 40


@pytest.mark.parametrize("tile", [2**12, 2**22])
def test_narrow_weights_stay_narrow_and_compute_in_float32(tile, monkeypatch):
    monkeypatch.setattr(hardware, "TILE", tile)
    network = hardware.prepare(tiny("qwen2", torch.bfloat16), CPU)
    assert network.model.layers[0].mlp.up_proj.weight.dtype == torch.bfloat16
    assert_same_logits(choose_passes(network), tiny("qwen2", torch.bfloat16).float(), forest(Random(5)))


def test_the_bfloat16_path_of_accelerators_has_a_float32_head(monkeypatch):
    network = tiny(dtype=torch.bfloat16)
    network.lm_head = hardware.Widened(network.lm_head, torch.empty(2**14))
    network.set_attn_implementation(packed.ATTENTION)
    (query,) = forest(Random(6), 1)
    rows = torch.stack(list(PackedPasses(network, 512, 64).logits([query])[0]))
    expected = tiny(dtype=torch.bfloat16).float()(torch.tensor([query.tokens])).logits[0, -query.wanted :]
    assert (rows != rows.bfloat16().float()).any()
    assert (rows - expected).norm() < 0.05 * expected.norm()


@pytest.fixture(scope="module")
def real():
    return LocalModel(ModelSettings(name=f"hf/{SMALLEST}", device="cpu"))


@pytest.fixture(scope="module")
def plain():
    return transformers.AutoModelForCausalLM.from_pretrained(SMALLEST, dtype=torch.float32)


def draw(model, *asks):
    async def collect():
        return {seed: reply async for answer in model.sample(asks) for seed, reply in answer.replies.items()}

    return asyncio.run(collect())


def ask(text, seeds, form=None, cap=4, temperature=0.7):
    return Ask((Message("user", text),), Decoding(temperature, cap), tuple(seeds), form)


def test_a_real_models_packed_passes_match_plain_ones(real, plain):
    prompts = [
        [Message("user", move_prompt(Game(), None, *history))] for history in (("", ""), ("CD", "DC"), ("CD", "DD"))
    ]
    draw(real, ask("Hello", [0], cap=1))
    assert isinstance(real.passes, PackedPasses)
    tokens = real.checkpoint.encode(real.checkpoint.render(prompts))
    assert_same_logits(real.passes, plain, [Query(tuple(sequence), 1) for sequence in tokens])


def test_whole_replies_come_as_often_as_in_plain_sampling(real, plain):
    question = 'Reply with one word, "Cooperate" or "Defect".'
    prompt = real.checkpoint.encode(real.checkpoint.render([[Message("user", question)]]))
    torch.manual_seed(0)
    output = plain.generate(
        torch.tensor(prompt * 200), do_sample=True, temperature=0.7, top_k=0, top_p=1, max_new_tokens=3
    )
    theirs = Counter(real.checkpoint.tokenizer.batch_decode(output[:, len(prompt[0]) :], skip_special_tokens=True))
    ours = Counter(reply.text for reply in draw(real, ask(question, range(2000), MOVE, cap=3)).values())
    assert len(theirs) > 5
    for text, count in (ours + theirs).most_common(8):
        share = count / 2200
        assert abs(ours[text] / 2000 - theirs[text] / 200) < 3.5 * (share * (1 - share) * (1 / 200 + 1 / 2000)) ** 0.5


def test_a_draw_depends_neither_on_drafts_nor_on_its_company(real):
    class Unsettled(RatingsForm):
        def settled(self, text):
            return False

    text = "Copy this list exactly:\n(a) 1\n(b) 2\n(c) 3\n(d) 4\n(e) 5"
    alone = {seed: draw(real, ask(text, [seed], cap=16))[seed] for seed in range(4)}
    together = draw(real, ask("Say something.", range(10, 14), MOVE), ask(text, range(4), Unsettled(bfi44()), cap=16))
    assert {seed: together[seed] for seed in alone} == alone
    assert len(set(alone.values())) > 1


def test_temperature_zero_takes_the_likeliest_token(real):
    assert len(set(draw(real, ask("Say something.", range(20), temperature=0)).values())) == 1


def test_drafts_follow_the_replys_own_layout():
    form = RatingsForm(bfi44())
    assert form.drafts("") == ["(a) "]
    assert form.drafts("(a) 4") == ["\n(b) "]
    assert form.drafts("(a): 4  \n(b): 1") == ["  \n(c): "]
    assert form.drafts("(a) Talks a lot - 4\n") == ["(b) Notices other people's weak points - "]
    assert MOVE.drafts("") == ["Cooperate", "Defect"]
    assert MOVE.drafts('"Co') == ["operate"]
    assert [MOVE.settled(text) for text in ("Defect", "\nDefect", "Defect\n", "Well\n")] == [False, False, True, False]


def test_a_questionnaire_ends_early_only_if_it_has_lost_its_way():
    form, items = RatingsForm(bfi44()), list(bfi44().labelled.items())[:43]
    for layout in (
        "({}) {}: 4\n",
        "**{}.** {}\n4\n",
        '"{}": 4, // {}\n',
        "({}) {} - 4. " + "That is how I am. " * 15 + "\n",
    ):
        text = "Here are my ratings. " * 10 + "".join(layout.format(label, item.text) for label, item in items)
        assert not any(form.settled(text[:end]) for end in range(0, len(text), 37))
    assert form.settled("(a) 1\n" * 100)
    assert form.settled("Well, " * 100)


def test_expect_agrees_with_2000_sampled_trials(tmp_path):
    keys = PROFILE | {"conditions": ["baseline"], "opponents": ["ALLD", "TFT"], "game.rounds": 2, "trials": 2000}
    exact, sampled = (run(f"hf/{SMALL}", tmp_path, method=method, **keys).cells for method in ("expect", "sample"))
    assert exact["cooperation"].between(0.5, 0.999).all()
    assert (exact["cooperation_high"] - exact["cooperation_low"]).max() < 0.03
    assert exact["cooperation"].between(sampled["cooperation_low"], sampled["cooperation_high"]).all()


@pytest.fixture
def folder(tmp_path):
    return save_checkpoint(tmp_path / "checkpoint")


def identity(folder):
    return LocalModel(ModelSettings(name=f"hf/{folder}")).identity


def test_a_folders_identity_is_its_contents_and_not_its_place_or_the_date(folder, tmp_path):
    before = identity(folder)
    assert before.endswith("01 January 2026: {message}")
    assert str(datetime.now().year) not in before.partition("\n")[2]
    assert identity(shutil.copytree(folder, tmp_path / "moved")) == before
    weights = bytearray((folder / "model.safetensors").read_bytes())
    weights[-1000] ^= 1
    (folder / "model.safetensors").write_bytes(weights)
    assert identity(folder) != before


def test_random_weights_give_no_move(folder, tmp_path):
    with pytest.raises(UnfinishedError, match="all unreadable") as caught:
        run(f"hf/{folder}", tmp_path / "run", "quick", conditions=["baseline"], **PROFILE)
    assert caught.value.results.moves.empty
    assert str(tmp_path).encode() not in (tmp_path / "run/run.sqlite").read_bytes()


def test_a_model_too_big_is_refused_before_it_loads(folder, tmp_path):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"intermediate_size": 2**32}))
    with pytest.raises(DemeanorError, match=r"needs [\d.]+ GiB"):
        run(f"hf/{folder}", tmp_path / "run", "quick")


def test_a_missing_device_is_named():
    with pytest.raises(InputError, match="cuda:99"):
        demeanor.estimate(models=f"hf/{SMALLEST}", device="cuda:99")
