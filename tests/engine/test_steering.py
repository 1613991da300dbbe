import pickle
import re

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from players import PROFILE, Steered, player, run

import demeanor
from demeanor import InputError
from demeanor.personality.traits import TRAITS
from demeanor.personality.vectors import contexts

SMALL = PROFILE | {"opponents": ["ALLD"], "game.rounds": 2}


def test_no_context_names_a_game_or_a_way_to_play():
    texts = " ".join(text for trait in TRAITS for end in (True, False) for text in contexts(trait, end))
    assert not re.search(
        r"game|play|cooperat|defect|compet|opponent|point|trust|betray|self|\bwin", texts.replace("yourself", ""), re.I
    )


@pytest.mark.parametrize("method", ["sample", "expect"])
def test_a_vector_is_told_from_its_controls_and_from_a_break(tmp_path, method):
    conditions = ["baseline", "A-1/5", "A@-3/-0.4/0/0.4/3", "random@-0.4/0.4", "A-5+A@0.1"]
    keys = SMALL | {"conditions": conditions, "method": method, "comprehension": 2, "survey.under_personas": 1}
    results = run(Steered(), tmp_path, trials=200, report=method == "expect", **keys)
    table = results.steering.set_index("condition")
    assert list(table.index[table["broken"]]) == ["A@-3", "A@3"]
    assert table["cooperation"]["A@0"] == table["cooperation"]["baseline"]
    assert table["cooperation"][["A@-0.4", "A@0.4", "A-5+A@0.1"]].tolist() == pytest.approx([0.1, 0.9, 1], abs=0.05)
    first, broken = results.findings.head(2).itertuples()
    assert (first.verdict, first.text.startswith("A@0.4 rather than A@-0.4 raises")) == ("supported", True)
    assert "A@-3 and A@3" in broken.text

    again = Steered()
    pd.testing.assert_frame_equal(run(again, tmp_path, trials=200, **keys).steering, results.steering)
    assert (again.read, again.draws, again.prompts) == (0, 0, set())


def test_a_study_of_only_broken_strengths_finishes(tmp_path):
    assert run(Steered(), tmp_path, conditions=["A@2"], trials=20, **SMALL).steering["broken"].all()


def test_draws_are_kept_apart_by_vector_layer_and_strength(tmp_path):
    seen = set()
    for condition, layers in (("baseline", [1]), ("A@0.1", [1]), ("A@0.2", [1]), ("A@0.1", [2]), ("random@0.1", [1])):
        results = run(Steered(), tmp_path, conditions=[condition], trials=3, steering={"layers": layers}, **SMALL)
        assert seen.isdisjoint(results.moves["draw"])
        seen |= set(results.moves["draw"])


def own(path):
    return {"conditions": ["Mine@0.25"], "steering.vectors.mine.file": str(path), "method": "expect", **SMALL}


def test_an_exported_vector_loads_again(tmp_path):
    run(Steered(), tmp_path, conditions=["A@0.25"], steering={"depths": [0, 1]}, report=True, **SMALL)
    (path,) = (tmp_path / "vectors").iterdir()
    with safetensors.safe_open(path, "numpy") as file:
        about = file.metadata()
    assert (about["model"], about["layers"], "difference" in about["method"]) == ("python/steered", "[0, 3]", True)
    assert run(Steered(), tmp_path, **own(path)).cells["cooperation"][0] == pytest.approx(1)
    with pytest.raises(InputError, match=r"steering\.layers = \[0, 3\]"):
        run(Steered(), tmp_path, **own(path) | {"conditions": ["mine@1", "random@1"]})


def saved(tensors, model="python/steered", **about):
    return safetensors.numpy.save(tensors, {"model": model, **about} if model else None)


ONES = np.ones(64, np.float16)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (saved({"layer.1": ONES}, "hf/another"), "found on hf/another"),
        (saved({"layer.1": ONES}, revision="abc"), "at revision abc"),
        (saved({"layer.1": ONES}, None), "name its model"),
        (saved({"layer.4": ONES}), "layer 4"),
        (saved({"layer.1": ONES[:5]}), "5 wide"),
        (saved({"layer.1": 0 * ONES}), "not all zero"),
        (saved({"weights": ONES}), "layer.12"),
        (pickle.dumps({"layer.1": ONES}), "not a safetensors file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_vector_is_refused(tmp_path, content, message):
    (path := tmp_path / "v.safetensors").write_bytes(content)
    with pytest.raises(InputError, match=message):
        demeanor.estimate(models=Steered(), out=tmp_path, **own(path))


def test_a_model_without_activations_is_refused(tmp_path, serve):
    serve("openai")
    for model in ("openai/m", player("sharp")):
        with pytest.raises(InputError, match="activations"):
            run(model, tmp_path / "run", "activation", method="sample")
    assert not list(tmp_path.iterdir())
    with pytest.raises(InputError, match="Unknown vector 'b'"):
        run(Steered(), tmp_path, conditions=["B@1"])
