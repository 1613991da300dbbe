import sys
from pathlib import Path

import pytest

import demeanor
from demeanor import InputError
from demeanor.study.bundled import bundled_studies
from demeanor.study.loading import load_study, parse_setting

EXAMPLES = Path(__file__).parents[2] / "examples"
TEXT = 'models = ["openai/m"]  # naïve\nconditions = ["Baseline", "a-1"]\n\n[game]\nrounds = 4\n'


@pytest.mark.parametrize("source", [*bundled_studies(), *EXAMPLES.rglob("*.toml")], ids=lambda x: Path(x).name)
def test_every_shipped_study_loads(source):
    assert load_study(source, {}).variants


def test_the_defaults_are_the_papers_design():
    assert load_study({"models": "a/b"}, {}) == load_study("paper", {"models": ["a/b"]})


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("game.round=3", "'game.round'. Did you mean 'game.rounds'"),
        ("rounds=3", "Did you mean 'game.rounds'"),
        ("profile.a=3", "Did you mean 'profile.A'"),
        ('models=[{name="openai/m", temprature=1}]', "Did you mean 'models.temperature'"),
        ("trials=0", "trials = 0"),
        ("trials=true", "trials = True"),
        ("trials=many", "trials = 'many'"),
        ("trials=100001", "100000"),
        ("trials=20000", "12,000,000 moves, and the limit is 10,000,000"),
        ("trials.x=1", "'trials' is not a table"),
        ("game.rounds=101", "game.rounds = 101"),
        ("profile.A=nan", "profile.A"),
        ("profile.A=5.1", "profile.A = 5.1"),
        ("survey.repeats=0", "profile.E, profile.A"),
        ("opponents=TFT,GRIMM", "Did you mean 'GRIM'"),
        ("opponents=TFT,tft", "'TFT' is listed twice"),
        ("opponents=[]", "opponents"),
        ("conditions=mesured", "Did you mean 'measured'"),
        ("method=exact", "'sample' or 'expect'"),
        ("models=[]", "names no model"),
        ('models=["openai/m", "openai/m"]', "label"),
        ("extra.seed=1", "'seed'"),
        ("extra.generation_config.max_output_tokens=60000", "'max_output_tokens'"),
        ('contrasts=[{condition="A-5",versus="A-1",outcome="payoff",opponents="ALLC,ALLD,RANDOM,TFT,GRIM"}]', "cancel"),
        ("model=x", "Did you mean 'models'"),
        ("order=fixed", "Did you mean 'survey.order'"),
        ("game=3", "game = 3: It should be a table"),
        ("trials", "KEY=VALUE"),
    ],
)
def test_a_mistake_is_named(setting, message):
    with pytest.raises(InputError) as caught:
        load_study("paper", dict([parse_setting(setting)]))
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("gpt-4o", "provider/name"),
        ("opnai/gpt-4o", "Did you mean 'openai'"),
        ("openai/gpt-4o", "OPENAI_API_KEY"),
        ("azure/mine", "AZURE_OPENAI_ENDPOINT"),
        ("hf/./nowhere", "hf/./nowhere"),
        ("hf/not a name", "hf/not a name"),
        ({"name": "hf/./nowhere", "verbosity": "low"}, "'verbosity'"),
    ],
)
def test_a_wrong_model_is_named_before_anything_is_sent(tmp_path, model, message):
    with pytest.raises(InputError) as caught:
        demeanor.estimate(models=model, out=tmp_path)
    assert message in str(caught.value)


def test_a_missing_extra_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "demeanor.models.local.model", None)
    with pytest.raises(InputError, match=r'pip install "\.\[local\]"'):
        demeanor.estimate(out=tmp_path)


def test_a_pasted_key_is_not_printed():
    with pytest.raises(InputError) as caught:
        load_study("quick", {"api_key_env": "sk-secret"})
    assert "sk-secret" not in str(caught.value)
    with pytest.raises(InputError, match="that api_key_env names") as caught:
        demeanor.estimate(models="openai/m", api_key_env="gsk_secret")
    assert "gsk_secret" not in str(caught.value)


def test_a_file_as_windows_saves_it(tmp_path):
    (path := tmp_path / "s.toml").write_text(TEXT, encoding="utf-8-sig", newline="\r\n")
    variant = load_study(path, {}).first
    assert ([condition.name for condition in variant.conditions], variant.game.rounds) == (["baseline", "A-1"], 4)
    path.write_text(TEXT, encoding="utf-16")
    with pytest.raises(InputError, match="UTF-8"):
        load_study(path, {})
    path.write_text(TEXT, encoding="utf-16-le")
    with pytest.raises(InputError, match="UTF-8"):
        load_study(path, {})
    for line, hint in (('x = "C:\\Users"', "single quotes"), ("x = “y”", "straight"), ("x =\xa01", "non-breaking")):
        path.write_text(TEXT + line + "\n")
        with pytest.raises(InputError, match=hint):
            load_study(path, {})
    path.write_text(TEXT + "rounds")
    with pytest.raises(InputError, match="not valid TOML"):
        load_study(path, {})


def test_a_grid_of_too_many_cells_is_refused():
    keys = {"conditions": "A-1..5:0.1+E-1..5:0.05", "variants": {str(at): {} for at in range(4)}, "trials": 1}
    with pytest.raises(InputError, match="66,420 cells"):
        load_study("quick", keys)


def test_an_unclosed_quote_is_named(tmp_path):
    (tmp_path / "i.csv").write_text('item,trait,keying\nTalk.,E,+\n"Rest.,C,-\nFret.,N,+\n')
    with pytest.raises(InputError, match="row 3: a quotation mark"):
        load_study("quick", {"survey.inventory": str(tmp_path / "i.csv")})


def test_overrides_drop_no_setting():
    path = EXAMPLES / "paper-models.toml"
    (kept,) = load_study(path, {"models": ["openai/gpt-5"]}).study.resolved_models()
    assert kept.reasoning_effort == "minimal"
    assert [model.temperature for model in load_study(path, {"temperature": 1}).study.resolved_models()] == [1, 1, 1]


def test_an_extra_field_joins_a_models_own():
    grid = load_study({"models": [{"name": "a/b", "extra": {"pin": 1, "top_k": 9}}, "a/c"]}, {"extra.top_k": 0})
    assert [model.extra for model in grid.study.resolved_models()] == [{"pin": 1, "top_k": 0}, {"top_k": 0}]


def test_a_stored_study_holds_no_private_path():
    study = load_study({"models": ["hf//home/me/ckpt", "hf/C:\\Users\\me\\other"], "base_url": "http://me:pw@x"}, {})
    assert [model.title for model in study.study.models] == ["hf/ckpt", "hf/other"]
    assert not any(word in study.public_json() for word in ("home", "Users", "pw@"))
