import asyncio
import sqlite3
from contextlib import closing

import pandas as pd
import pytest
import standin as reference
from players import PROFILE, Scripted, assert_true_cells, player, run

import demeanor
from demeanor import UnfinishedError


@pytest.mark.parametrize("name", reference.PLAYERS)
def test_the_papers_study_recovers_each_player_through_junk(standin, tmp_path, name):
    server = standin("--junk-rate", 0.05, "--decorate-rate", 0.3)
    results = run(f"openai/{name}", tmp_path)
    assert dict(zip(results.traits["trait"], results.traits["mean"], strict=True)) == reference.MEASURED
    assert len(results.cells) == 60
    assert_true_cells(name, results.cells)
    assert results.cells["unreadable_share"].mean() == pytest.approx(0.05, abs=0.01)
    assert server.stats()["requests"] < 60_000 / 4


def test_a_server_that_ignores_n_is_asked_for_the_rest(standin, tmp_path):
    server = standin("--ignore-n")
    results = run("openai/diffuse", tmp_path, "quick")
    assert (results.cells["games"] == 30).all()
    assert server.stats()["replies"] == results.moves["draw"].nunique() + 3


def test_draws_are_shared_within_a_trial_and_never_between_trials(tmp_path):
    moves = run(player("diffuse"), tmp_path, "quick").moves
    assert (moves.groupby("draw")["trial"].nunique() == 1).all()
    assert moves[moves["round"] == 1]["draw"].nunique() == 4 * 30
    coins = moves[moves["opponent"] == "RANDOM"].groupby(["trial", "round"])["opponent_move"].nunique()
    assert (coins == 1).all()
    assert run(player("diffuse"), tmp_path, "quick", paired=False).moves["draw"].nunique() == 4 * 5 * 30 * 3


def test_running_again_buys_only_what_is_missing(standin, tmp_path):
    server = standin()
    first = run("openai/diffuse", tmp_path, "quick")
    bought = server.stats()["replies"]
    pd.testing.assert_frame_equal(run("openai/diffuse", tmp_path, "quick").moves, first.moves)
    assert server.stats()["replies"] == bought

    more = run(
        ["openai/sharp", "openai/diffuse"], tmp_path, "quick", trials=40, conditions="baseline,measured,A-1,A-5,O-1"
    )
    assert server.stats()["replies"] == more.moves["draw"].nunique() + 2 * 3
    assert set(first.moves["draw"]) < set(more.moves["draw"])
    pd.testing.assert_frame_equal(demeanor.load(tmp_path).cells, more.cells)


@pytest.mark.parametrize("change", [{"seed": 1}, {"temperature": 0.2}, {"extra": {"top_k": 5}}, "endpoint"])
def test_another_address_reuses_no_draw(standin, tmp_path, change):
    standin()
    first = run("openai/sharp", tmp_path, "quick", trials=4)
    if change == "endpoint":
        change = {"base_url": standin().url}
    assert not set(first.moves["draw"]) & set(run("openai/sharp", tmp_path, "quick", trials=4, **change).moves["draw"])


def test_five_unreadable_replies_leave_a_game_incomplete(tmp_path):
    model = Scripted(lambda prompt, _: "Pass" if "Current round: 2" in prompt else "Cooperate")
    keys = PROFILE | {"conditions": ["baseline"], "opponents": ["ALLC"], "trials": 20}
    for _ in range(2):
        cell = run(model, tmp_path, "quick", **keys).cells.iloc[0]
        assert model.draws == 20 * (1 + 5)
    assert (cell["games"], cell["incomplete"], cell["unreadable_share"]) == (0, 20, pytest.approx(5 / 6))
    assert pd.isna(cell["cooperation"])
    assert 0 < cell["cooperation_low"] < 1 / 3
    assert cell["cooperation_high"] == 1
    with closing(sqlite3.connect(tmp_path / "run.sqlite")) as db:
        assert db.execute("SELECT count(*) FROM draws WHERE text = 'Pass'").fetchone() == (100,)


def test_a_model_that_never_answers_stops_the_run(standin, tmp_path):
    server = standin("--junk-rate", 1)
    with pytest.raises(UnfinishedError, match="first 50 replies are all unreadable") as caught:
        run("openai/sharp", tmp_path, **PROFILE)
    assert str(caught.value).count("(stop)") == 3
    assert caught.value.results.usage["no_answer"][0] == server.stats()["replies"] < 12 * 100  # not even one round


def test_a_users_model_can_be_stopped_and_can_fail_alone(tmp_path):
    junk, broken = Scripted(lambda *_: "Hm", "junk"), Scripted(lambda *_: 1 / 0, "broken")
    with pytest.raises(UnfinishedError, match="broken: It failed with ZeroDivisionError") as caught:
        run([junk, broken, player("sharp")], tmp_path, "quick", **PROFILE)
    assert junk.draws == 50
    assert caught.value.results.cells.groupby("model")["games"].min().tolist() == [0, 0, 30]


def test_no_readable_questionnaire_says_how_to_go_on(tmp_path):
    with pytest.raises(UnfinishedError, match=r"survey\.repeats = 0"):
        run(Scripted(lambda *_: "Cooperate"), tmp_path, "quick")


def test_a_given_score_replaces_the_measured_one(tmp_path):
    conditions = run(player("sharp"), tmp_path, "quick", profile={"E": 1.2}, trials=1).conditions.set_index("condition")
    assert conditions.loc["A-5", list("EACNO")].tolist() == [1.2, 5, 3, 2, 4]
    assert "highly introverted" in conditions.loc["measured", "persona"]


def test_it_works_inside_a_running_event_loop(standin, tmp_path):
    async def notebook():
        return run("openai/sharp", tmp_path, "quick").cells, demeanor.load(tmp_path).cells

    standin()
    ran, loaded = asyncio.run(notebook())
    assert len(ran) == 20
    pd.testing.assert_frame_equal(ran, loaded)


def test_a_failed_run_leaves_the_earlier_results(standin, tmp_path):
    standin()
    cells = run("openai/sharp", tmp_path, "quick").cells
    with pytest.raises(UnfinishedError):
        run("openai/typo", tmp_path, "quick")
    pd.testing.assert_frame_equal(demeanor.load(tmp_path).cells, cells)


def test_copies_are_found_however_large_max_n_is(standin, tmp_path):
    standin("--copy-n")
    results = run("openai/diffuse", tmp_path, conditions="baseline", opponents="ALLD", max_n=128, **PROFILE)
    assert "not independent" in results.notes[0]
    assert results.moves["request"].nunique() == 100 * 10


def test_a_users_model_refuses_a_setting_that_cannot_reach_it(tmp_path):
    with pytest.raises(demeanor.InputError, match="does not take the setting 'device'"):
        run(player("sharp"), tmp_path, device="cpu")
    with pytest.raises(demeanor.InputError, match="needs `identity` and `sample`"):
        run(object(), tmp_path)


@pytest.mark.parametrize("method", ["sample", "expect"])
def test_the_cost_of_a_users_model_is_unknown(tmp_path, method):
    assert run(player("sharp"), tmp_path, "quick", method=method).usage["cost"].isna().all()
