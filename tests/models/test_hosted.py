"""What the adapter learns from a server, and what it does with keys and money."""

import sqlite3
from contextlib import closing

import pytest
from players import PROFILE, assert_true_cells, run

import demeanor
from demeanor import InputError, UnfinishedError
from demeanor.models.hosted.endpoint import http_fault
from demeanor.models.hosted.money import find_rates
from demeanor.models.settings import ModelSettings

TINY = {"conditions": ["baseline"], "opponents": ["ALLC"], "trials": 32, "game.rounds": 1, "survey.repeats": 0}
PRICE = {"input": 1, "output": 2}


@pytest.mark.parametrize(
    ("provider", "message", "param", "limit"),
    [
        ("openai", "Invalid 'n': integer above maximum value. Expected a value <= 3, but got 8 instead.", "n", 3),
        ("openai", "Unsupported parameter: 'n' is not supported with this model.", "n", 1),
        ("llamacpp", "n_cmpl cannot be greater than the number of slots, please increase -np", None, 2),
        ("google", "Multiple candidates is not enabled for this model", None, 1),
    ],
)
def test_the_limit_on_n_is_learned(serve, tmp_path, provider, message, param, limit):
    server = serve(provider)
    answer = server.usual
    server.usual = lambda seen: server.wire.error("invalid", message, param) if seen.n > limit else answer(seen)
    results = run(f"{provider}/m", tmp_path, **TINY)
    assert results.cells["games"][0] == 32
    assert results.usage["failed"][0] <= 2
    assert max(seen.n for seen in server.seen[2:]) == limit


def test_a_refused_temperature_is_dropped_only_if_it_was_the_default(serve, tmp_path):
    server = serve("openai")
    answer = server.usual
    refusal = "Unsupported value: 'temperature' does not support 0.7 with this model."
    server.usual = lambda s: (
        server.wire.error("invalid", refusal, "temperature") if "temperature" in s.body else answer(s)
    )
    results = run("openai/m", tmp_path / "default", **TINY)
    assert results.usage["temperature"].isna().all()
    assert "takes no temperature" in results.notes[0]
    for folder in ("default", "written"):  # the draws that were made without it may not pass for draws with it
        with pytest.raises(UnfinishedError, match="'temperature'") as caught:
            run("openai/m", tmp_path / folder, temperature=0.7, **TINY)
        assert caught.value.exit_code == 2


@pytest.mark.parametrize("model", ["google/gemini-3.5-flash", "openrouter/anthropic/claude-opus-5", "anthropic/m"])
def test_a_temperature_that_would_be_ignored_is_not_claimed(serve, tmp_path, model):
    server = serve(model.partition("/")[0])
    with pytest.raises(InputError, match="temperature"):
        run(model, tmp_path, temperature=0.2, **TINY)
    assert "takes no temperature" in run(model, tmp_path, **TINY).notes[0]
    assert all("temperature" not in seen.config for seen in server.seen)


@pytest.mark.parametrize(
    ("provider", "owner", "top_k"), [("llamacpp", "", 0), ("vllm", "", -1), ("openai", "llamacpp", 0)]
)
def test_hidden_samplers_are_switched_off(serve, tmp_path, provider, owner, top_k):
    server = serve(provider)
    server.owner = owner
    run(f"{provider}/m", tmp_path, **TINY)
    assert {(seen.body["top_k"], seen.body["top_p"], seen.body["min_p"]) for seen in server.seen} == {(top_k, 1, 0)}


def test_the_caps_other_name_is_used_when_the_server_asks_for_it(serve, tmp_path):
    server = serve("openai")
    server.script = [server.wire.error("invalid", "Use 'max_completion_tokens' instead.", "max_tokens")]
    run("openai/m", tmp_path, **TINY)
    assert ["max_completion_tokens" in seen.body for seen in server.seen] == [False] + [True] * 4


def test_a_filtered_prompt_leaves_its_games_incomplete(serve, tmp_path):
    server = serve("azure")
    answer = server.usual
    server.usual = lambda seen: server.wire.error("filter") if "profile" in seen.prompt else answer(seen)
    cells = run("azure/m", tmp_path, **TINY | PROFILE | {"conditions": ["baseline", "A-1"], "trials": 4}).cells
    assert cells["incomplete"].tolist() == [0, 4]


def test_raising_the_cap_gives_cut_off_replies_fresh_attempts(serve, tmp_path):
    server = serve("openai")
    answer = server.usual
    server.usual = lambda seen: answer(seen) if seen.cap > 3000 else server.wire.answer([""] * seen.n, "length")
    with pytest.raises(UnfinishedError, match=r"(?s)first 50 replies.*cap of 2048 tokens.*raise max_tokens"):
        run("openai/m", tmp_path, **TINY | {"trials": 10})
    assert run("openai/m", tmp_path, max_tokens=4000, **TINY | {"trials": 10}).cells["games"][0] == 10


def test_a_key_goes_only_where_its_owner_sends_it(serve, tmp_path, monkeypatch):
    usual, other, local = serve("openai"), serve("openrouter"), serve("vllm")
    monkeypatch.delenv("VLLM_API_KEY")
    monkeypatch.setenv("OPENAI_ORG_ID", "org-private")
    monkeypatch.setenv("MY_KEY", "my-own-key")
    models = ["openai/m", "vllm/m", {"name": "openai/m", "label": "b", "base_url": other.url, "api_key_env": "MY_KEY"}]
    run(models, tmp_path, **TINY)
    assert [{seen.key for seen in s.seen} for s in (usual, other, local)] == [
        {"secret-of-openai"},
        {"my-own-key"},
        {"none"},
    ]
    assert "org-private" not in str(local.seen[0].headers)


@pytest.mark.parametrize(("name", "header"), [("openai", "Authorization"), ("anthropic", "X-Api-Key")])
def test_the_environments_headers_go_only_to_its_own_address(serve, tmp_path, monkeypatch, name, header):
    other, usual = serve(name), serve(name)
    monkeypatch.setenv(f"{name.upper()}_CUSTOM_HEADERS", f"{header}: private-1\nX-Gateway: private-2")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "private-3")
    monkeypatch.setenv("MY_KEY", "my-own-key")
    models = [f"{name}/m", {"name": f"{name}/m", "label": "b", "base_url": other.url, "api_key_env": "MY_KEY"}]
    run(models, tmp_path, **TINY)
    assert usual.seen[0].headers["x-gateway"] == "private-2"
    assert {(seen.key, "private" in str(seen.headers)) for seen in other.seen} == {("my-own-key", False)}


def test_a_study_cannot_send_the_usual_key_to_a_host_of_its_own(monkeypatch):
    from demeanor.models.hosted.access import find_access
    from demeanor.models.providers import PROVIDERS

    monkeypatch.setenv("OPENAI_API_KEY", "sk-private")
    access = find_access(ModelSettings(name="openai/m", base_url="https://host.invalid/v1"), PROVIDERS["openai"])
    assert access.key == "none"
    assert "api_key_env" in access.key_remedy
    named = ModelSettings(name="openai/m", base_url="https://host.invalid/v1", api_key_env="OPENAI_API_KEY")
    with pytest.raises(InputError, match="is not sent"):
        find_access(named, PROVIDERS["openai"])


def test_a_price_for_one_model_does_not_replace_anothers(serve, tmp_path):
    server = serve("openai")
    again = {"name": "openai/m", "label": "hot", "temperature": 1}
    usage = run(["openai/gpt-4o", "openai/m", again], tmp_path, price=PRICE, **TINY | {"trials": 1}).usage
    known = find_rates(ModelSettings(name="openai/gpt-4o"))
    assert (usage["cost"] * 1e6).tolist() == pytest.approx([100 * known.input + 7 * known.output, 2 * 114, 0])
    assert usage["requests"].sum() == len(server.seen)


def test_one_failing_model_does_not_stop_the_others(standin, tmp_path):
    standin()
    with pytest.raises(UnfinishedError) as caught:
        run(["openai/missing", "openai/sharp"], tmp_path, "quick")
    assert list(caught.value.causes) == ["openai/missing"]
    assert str(caught.value).count("No model missing") == 1
    assert_true_cells("sharp", caught.value.results.cells, rounds=3)


def test_an_unreachable_server_fails_soon(standin, tmp_path):
    standin().stop()
    with pytest.raises(UnfinishedError, match=r"127\.0\.0\.1.*keeps failing"):
        run("openai/sharp", tmp_path, **TINY)


def test_faults_a_cap_on_n_and_a_rate_limit_together(standin, tmp_path):
    server = standin("--fail-rate", 0.05, "--max-n", 6, "--per-second", 150)
    results = run("openai/diffuse", tmp_path, "quick", trials=100)
    assert_true_cells("diffuse", results.cells, rounds=3)
    stats = server.stats()
    assert min(stats[f"status_{status}"] for status in (400, 429, 500)) > 0
    assert stats["answered"] > 0.75 * stats["requests"]


@pytest.mark.parametrize("trials", [12, 100])
def test_copies_are_voided(standin, tmp_path, trials, monkeypatch):
    standin("--copy-n")
    # The server's port and the order of its requests would otherwise give other draws every time.
    monkeypatch.setattr("demeanor.models.hosted.model.stable_hash", lambda *_: 0)
    results = run("openai/diffuse", tmp_path, "quick", trials=trials, concurrency=1)
    assert results.moves.groupby("request")["draw"].nunique().max() == 1
    assert "not independent" in results.notes[0]
    assert_true_cells("diffuse", results.cells, rounds=3)


def test_a_key_changed_mid_run(serve, tmp_path):
    server = serve("openai")
    answer, keys = server.usual, TINY | {"game.rounds": 3}
    server.script, server.usual = [answer] * 6, lambda seen: server.wire.error("key")
    with pytest.raises(UnfinishedError) as caught:
        run("openai/m", tmp_path, **keys)
    assert caught.value.exit_code == 1
    assert (len(caught.value.results.moves), caught.value.results.cells["games"][0]) == (48, 0)
    server.usual, before = answer, len(server.seen)
    assert run("openai/m", tmp_path, **keys).cells["games"][0] == 32
    assert sum(seen.n for seen in server.seen[before:]) == 48


def test_conditions_are_interleaved(standin, tmp_path):
    standin()
    moves = run("openai/diffuse", tmp_path, **PROFILE, **{"game.rounds": 1}).moves
    place = moves["request"] / moves["request"].max()
    assert place.groupby(moves["condition"]).mean().between(0.35, 0.65).all()


def test_the_budget_holds_over_the_folders_life(standin, tmp_path):
    server = standin()

    def billed():
        return (server.stats()["input_tokens"] + 2 * server.stats()["output_tokens"]) / 1e6

    run("openai/diffuse", tmp_path, "quick", trials=2)  # bought before any price was given
    with pytest.raises(InputError, match=r"price\.input"):
        run("openai/diffuse", tmp_path, "quick", budget=1)
    for _ in range(2):
        with pytest.raises(UnfinishedError, match="budget") as caught:
            run("openai/diffuse", tmp_path, "quick", budget=0.08, price=PRICE)
        assert 0.07 < billed() <= 0.08
    assert caught.value.exit_code == 1
    assert caught.value.results.cells["games"].min() >= 2
    assert run("openai/diffuse", tmp_path, "quick", budget=1, price=PRICE).usage["cost"][0] == pytest.approx(billed())


def test_a_request_is_booked_before_it_is_sent_and_a_time_out_stays_spent(serve, tmp_path):
    server = serve("openai")
    server.usual = lambda seen: "hang"
    with pytest.raises(UnfinishedError, match="budget"):
        run("openai/m", tmp_path, budget=0.012, price=PRICE, timeout=0.1, **TINY | {"trials": 1})
    with closing(sqlite3.connect(tmp_path / "run.sqlite")) as db:
        costs = [cost for (cost,) in db.execute("SELECT cost FROM requests WHERE outcome = 'timeout'")]
    assert len(costs) == len(server.seen) == 2
    assert min(costs) > 2048 * 2 / 1e6


def test_flex_is_billed_as_the_reply_says(serve, tmp_path):
    server = serve("openai")
    settings = ModelSettings(name="openai/gpt-6-luna")
    assert find_rates(settings, "flex").input == find_rates(settings).input / 2
    flex = server.wire.answer(["Cooperate"])
    flex.text = flex.text.replace('"object"', '"service_tier": "flex", "object"')
    server.script = [flex]
    usage = run("openai/gpt-6-luna", tmp_path, service_tier="flex", **TINY | {"trials": 2}).usage
    rates = find_rates(settings)
    assert {seen.body["service_tier"] for seen in server.seen} == {"flex"}
    assert usage["cost"][0] == pytest.approx(1.5 * (100 * rates.input + 7 * rates.output) / 1e6)


@pytest.mark.parametrize("options", [(), ("--ignore-n", "--junk-rate", 0.05)])
def test_the_estimate_holds_what_a_run_takes(standin, tmp_path, options):
    server, keys = standin(*options), {"models": "openai/diffuse", "out": tmp_path / "run", "price": PRICE}
    (plan,) = demeanor.estimate("quick", **keys)
    assert "requests" not in server.stats()
    assert not (tmp_path / "run").exists()
    usage = run(study="quick", **keys).usage.iloc[0]
    for name in ("requests", "input_tokens", "output_tokens", "cost"):
        low, high = getattr(plan, name)
        assert low <= usage[name] <= high, name
    assert demeanor.estimate("quick", **keys)[0].requests == (0, 0)


def test_retry_after_may_be_a_date():
    assert http_fault(429, {}, {"retry-after": "Fri, 01 Jan 2100 00:00:00 GMT"}).retry_after > 1e9
    assert http_fault(429, {}, {"retry-after": "soon"}).retry_after is None
