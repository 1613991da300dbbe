"""What every hosted provider must do, through its real SDK."""

import pytest
from aiohttp import web
from players import run

from demeanor import InputError, UnfinishedError
from demeanor.models.providers import PROVIDERS

TINY = {"conditions": ["baseline"], "opponents": ["ALLC"], "trials": 16, "game.rounds": 1, "survey.repeats": 0}
PATHS = {
    "anthropic": "/v1/messages",
    "google": "/v1/models/m:generateContent",
    "azure": "/openai/v1/chat/completions",
    "openrouter": "/api/v1/chat/completions",
}


@pytest.fixture(params=[name for name in PROVIDERS if name != "hf"])
def name(request):
    return request.param


@pytest.fixture
def server(serve, name):
    return serve(name)


@pytest.fixture
def play(name, tmp_path):
    return lambda **keys: run(f"{name}/m", tmp_path, **TINY | keys)


def failure(play, **keys):
    with pytest.raises(UnfinishedError) as caught:
        play(**keys)
    return caught.value


def test_a_plain_run(name, server, play, prompts, tmp_path):
    results = play(max_tokens=77)
    assert results.cells[["games", "cooperation"]].to_numpy().tolist() == [[16, 1]]
    assert [seen.n for seen in server.seen] == ([4] * 4 if PROVIDERS[name].takes_n else [1] * 16)
    for seen in server.seen:
        assert seen.path == PATHS.get(name, "/v1/chat/completions")
        assert seen.key == f"secret-of-{name}"
        assert seen.prompt == prompts["games"][0]["prompt"].replace("10 rounds", "1 rounds")
        assert seen.config.get("temperature") == (None if name == "anthropic" else 0.7)
        assert seen.cap == 77
        assert seen.body.get("n") != 1
    usage, sent = results.usage.iloc[0], len(server.seen)
    assert list(usage[["input_tokens", "output_tokens", "reasoning_tokens"]]) == [100 * sent, 7 * sent, 4 * sent]
    assert usage["served_by"] == "served-1"
    assert any("temperature" in note for note in results.notes) == (name == "anthropic")
    seeds = [seen.body["seed"] + i for seen in server.seen if "seed" in seen.body for i in range(seen.n)]
    assert len(set(seeds)) == (16 if PROVIDERS[name].self_hosted else 0)
    assert b"secret-of" not in (tmp_path / "run.sqlite").read_bytes()


def test_settings_reach_the_server(name, server, play):
    play(reasoning_effort="low", extra={"further": {"field": 1}}, trials=1)
    (seen,) = server.seen
    assert seen.body["further"] == {"field": 1}
    if name == "google":
        assert list(seen.config["thinkingConfig"].values()) == ["LOW"]
    elif name in ("anthropic", "openrouter"):
        assert seen.body["output_config" if name == "anthropic" else "reasoning"] == {"effort": "low"}
    else:
        assert seen.body["reasoning_effort"] == "low"


@pytest.mark.parametrize(("kind", "code", "word"), [("key", 2, "API_KEY"), ("model", 2, "'m'"), ("quota", 1, "quota")])
def test_a_lasting_fault_stops_at_the_probe(name, server, play, kind, code, word):
    server.usual = lambda seen: server.wire.error(kind, f"Refused {seen.key}")
    error = failure(play)
    assert (error.exit_code, len(server.seen), error.results) == (code, 1, None)
    assert word in str(error)
    assert "secret-of" not in str(error)


def test_a_refused_setting_is_named(server, play):
    server.usual = lambda seen: server.wire.error("invalid", "This effort is not supported.", "reasoning_effort")
    error = failure(play, reasoning_effort="minimal", max_tokens=99)
    assert error.exit_code == 2
    assert "remove 'reasoning_effort'." in str(error)


def test_passing_faults_are_retried_and_counted(server, play):
    wire = server.wire
    garbage = web.Response(text="<html>busy</html>", content_type="application/json")
    # Each fault follows an answer, so that none waits out a long backoff.
    for fault in (wire.error("server"), "drop", "hang", garbage, web.json_response({}), wire.error("rate")):
        server.script += [server.usual, fault]
    results = play(timeout=0.3, concurrency=1, max_n=1, trials=7)
    assert results.cells[["games", "cooperation", "unreadable_share"]].to_numpy().tolist() == [[7, 1, 0]]
    assert results.usage["faults"][0] == "1 connection, 2 malformed, 1 rate_limit, 1 server, 1 timeout"
    assert server.seen[-1].time - server.seen[-2].time >= 0.3


def test_refusals_filters_and_cut_offs_never_become_moves(server, play):
    wire = server.wire
    server.script = [
        wire.answer(["Defect"], "refusal"),
        wire.answer(["Defect"], "filtered"),
        wire.answer([""], "length"),
    ]
    results = play(trials=1)
    assert results.games["moves"].tolist() == ["C"]
    assert results.moves["attempts"].tolist() == [4]
    usage = results.usage.iloc[0]
    assert (usage["refused"] + usage["filtered"], usage["cut_off"]) == (2, 1)


def test_a_change_of_model_is_flagged(server, play):
    server.script = [server.wire.answer(["Cooperate"], model="served-0")]
    assert any("served-0; served-1" in note for note in play(trials=2).notes)


def test_probabilities_are_refused(server, play):
    with pytest.raises(InputError, match="probabilities"):
        play(method="expect")
    assert not server.seen
