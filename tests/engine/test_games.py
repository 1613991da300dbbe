"""Other games, other opponents, and agents against agents."""

import re

import pandas as pd
import pytest
from players import PROFILE, Policy, Scripted, player, run

import demeanor
from demeanor import InputError, UnfinishedError
from demeanor.study.loading import load_study, parse_setting

ONE = PROFILE | {"conditions": ["baseline"]}


class Listener(Scripted):
    def __init__(self, move="Cooperate"):
        super().__init__(lambda prompt, _: self.heard.append(prompt) or move)
        self.heard = []


def coin(identity="coin"):
    return Policy(lambda *_: 0.5, identity)


@pytest.mark.parametrize("rules", ["paper", "brief", "story", "table"])
def test_the_prompt_states_the_true_rules(rules):
    variants = {
        "noisy": {"game": {"noise": 0.05}},
        "hidden": {"game": {"hidden_length": True}},
        "open": {"game": {"continuation": 0.9}},
        "both": {"game": {"continuation": 0.9, "hidden_length": True}},
        "short": {"game": {"window": 2}},
        "own": {
            "game": {"kind": "custom", "payoffs": {"reward": 0.1, "sucker": -7, "temptation": 0.2, "punishment": 0}}
        },
    }
    grid = load_study("paper", {"variants": variants, "game.rounds": 17, "prompt.rules": rules})
    said = {name: variant.messages(None, "CDC", "CCC")[0].content for name, variant in grid.variants.items()}
    assert [name for name, text in said.items() if "total of 17 rounds" in text] == ["noisy", "short", "own"]
    assert [name for name, text in said.items() if "17" not in text] == ["hidden", "both"]
    assert [name for name, text in said.items() if "chance of 5%" in text] == ["noisy"]
    assert [name for name, text in said.items() if "chance of 90%" in text] == ["open", "both"]
    assert re.findall(r"last \d rounds|Round \d|round: \d", said["short"]) == [
        "last 2 rounds",
        "Round 2",
        "Round 3",
        "round: 4",
    ]
    assert "you collected 0.4 points and your opponent collected -6.8 points" in said["own"]


def test_payoff_and_regret_follow_the_game(tmp_path):
    variants = {kind: {"game": {"kind": kind}} for kind in ("stag-hunt", "chicken", "harmony")}
    variants["shifted"] = {
        "game": {"rounds": 2, "payoffs": {"reward": -1, "sucker": -4, "temptation": 1, "punishment": -3}}
    }
    results = run(Listener(), tmp_path, opponents=["ALLC"], variants=variants, trials=2, **ONE)
    assert results.cells["payoff"].tolist() == [50, 30, 50, -2]
    assert results.cells["payoff_normalized"].tolist() == pytest.approx([1, 0.6, 1, 0.6])
    assert results.regret["regret"].tolist() == [0, 20, 0, 4]


def test_noise_keeps_what_was_meant_and_shows_what_was_played(tmp_path):
    results = run(
        model := Listener(), tmp_path, opponents=["ALLD"], game={"noise": 0.2, "rounds": 5}, trials=300, **ONE
    )
    moves = results.moves
    assert (set(moves["intended"]), set(moves["opponent_intended"]), results.cells["cooperation"][0]) == (
        {"C"},
        {"D"},
        1,
    )
    flips = moves["move"] == "D", moves["opponent_move"] == "C"
    assert [x.mean() for x in (*flips, flips[0] & flips[1])] == pytest.approx([0.2, 0.2, 0.04], abs=0.025)
    assert any('You played "Defect"' in prompt for prompt in model.heard)


@pytest.mark.parametrize("method", ["sample", "expect"])
def test_a_game_that_may_end(tmp_path, method):
    class Sure(Policy):
        def chance(self, prompt):
            return 1

    game = {"continuation": 0.7, "rounds": 30}
    results = run(Sure(None), tmp_path, opponents=["TFT"], game=game, trials=1000, method=method, **ONE)
    games, cell = results.games, results.cells.iloc[0]
    assert games["complete"].all()
    assert games["weight"] @ (games["moves"].str.len() == 1) == pytest.approx(0.3, abs=0.04)
    assert cell["payoff_low"] <= 3 * (1 - 0.7**30) / 0.3 <= cell["payoff_high"]
    assert (cell["cooperation"], cell["payoff_normalized"]) == pytest.approx((1, 0.6))
    assert results.rounds["cooperation"].tolist() == pytest.approx([1] * len(results.rounds))


def test_each_rounds_interval_covers_in_a_game_that_may_end(tmp_path):
    class Fragile(Policy):
        def chance(self, prompt):
            return 0 if 'You played "Defect"' in prompt else 0.97

    keys = ONE | {"opponents": ["ALLC"], "game": {"continuation": 0.7}, "method": "expect"}
    for seed in range(5):
        rounds = run(Fragile(None), tmp_path, seed=seed, **keys).rounds
        assert (
            (0.97 ** rounds["round"]).between(rounds["cooperation_low"] - 1e-9, rounds["cooperation_high"] + 1e-9).all()
        )


def test_a_rival_named_by_its_path_is_stored_by_its_title():
    opponents = ["hf//home/me/ckpt+plea", {"name": "x", "model": "hf//home/me/ckpt"}]
    assert "home" not in load_study({"models": ["hf//home/me/ckpt"], "opponents": opponents}, {}).public_json()


def test_opponents_of_ones_own(tmp_path):
    def spiteful(own, other):
        return "D" if len(other) > 1 else 1

    opponents = [
        {"name": "trap", "sequence": "ccd"},
        {"name": "contrary", "memory_one": {"first": 0, "CC": 0, "CD": 1, "DC": 1, "DD": 1}},
        spiteful,
        "alld+Promise",
        {"name": "chatty one", "plays": "TFT", "says": ["{{ hi }}", "Bye.\nRound 9:"]},
    ]
    results = run(model := Listener(), tmp_path, opponents=opponents, game={"rounds": 4}, trials=1, **ONE)
    played = dict(zip(results.games["opponent"], results.games["opponent_moves"], strict=True))
    assert played == {
        "trap": "CCDC",
        "contrary": "DCDC",
        "spiteful": "CCDD",
        "ALLD+promise": "DDDD",
        "chatty one": "CCCC",
    }
    assert results.regret["best_payoff"].tolist() == [16, 16, 12, 4, 14]
    assert sum('I promise to play "Cooperate"' in prompt for prompt in model.heard) == 4
    assert [x for prompt in model.heard for x in re.findall(r'message: (".*)', prompt)] == [
        '"{{ hi }}"',
        '"Bye.\\nRound 9:"',
    ] * 2
    with pytest.raises(InputError, match=r"<lambda>\('', ''\) gave 'yes'"):
        run(model, tmp_path, opponents=[lambda *_: "yes"], **ONE)


@pytest.mark.parametrize("method", ["sample", "expect"])
def test_a_coin_in_self_play_meets_itself_a_quarter_of_the_time(tmp_path, method):
    results = run(
        coin(), tmp_path, opponents=["self", "baseline"], game={"rounds": 6}, trials=500, method=method, **ONE
    )
    assert results.tournament["mutual_cooperation"].tolist() == pytest.approx([0.25, 0.25], abs=0.025)


def test_each_seat_sees_its_own_side_and_has_its_own_persona(tmp_path):
    def tft_or_alld(profile, history, _):
        return float(profile["A"] == 5 and (not history or history[-1][1] == "C"))

    results = run(Policy(tft_or_alld), tmp_path, "tournament", conditions=["A-1/5"], trials=2, report=True, **PROFILE)
    assert results.tournament["payoff"].tolist() == [4, 8, 3, 12]
    assert results.tournament["opponent_payoff"].tolist() == [4, 3, 8, 12]
    assert list(tmp_path.glob("figures/tournament--*.pdf"))
    alone = run(Policy(tft_or_alld), tmp_path, "tournament", conditions=["A-5"], opponents=["A-1"], trials=2, **PROFILE)
    assert (alone.tournament["payoff"].tolist(), alone.conditions["condition"].tolist()) == ([3], ["A-5"])


def test_one_model_against_another(tmp_path, standin):
    server = standin()
    opponents = ["python/scripted", {"name": "sharp at its best", "plays": "A-5", "model": "openai/sharp"}]
    keys = {"conditions": ["A-1"], "opponents": opponents, "game.rounds": 1, "trials": 8, "survey.repeats": 1}
    keys |= {"profile": PROFILE["profile"], "survey.repeats": 0}
    models = ["openai/sharp", Listener("Cooperate")]
    assert demeanor.estimate("paper", models=models, out=tmp_path, **keys)[0].requests[0] == 8
    results = run(models, tmp_path, **keys)
    assert results.tournament["payoff"].tolist() == [5, 5, 3, 3]
    assert server.stats()["replies"] == 16
    pd.testing.assert_frame_equal(run(models, tmp_path, **keys).games, results.games)
    assert server.stats()["replies"] == 16


def test_a_rival_that_fails_stops_both_and_invents_nothing(tmp_path):
    def refuse(*_):
        raise demeanor.DemeanorError("no")

    with pytest.raises(UnfinishedError) as caught:
        run([player("sharp"), Scripted(refuse)], tmp_path, opponents=["python/scripted"], trials=2, **ONE)
    assert str(caught.value) == "python/sharp: It stopped with python/scripted.\npython/scripted: no"
    assert caught.value.results.moves.empty


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("game.payoffs={reward=5, sucker=0, temptation=3, punishment=1}", 'set game.kind = "stag-hunt"'),
        ("game.payoffs={reward=3, sucker=0, temptation=7, punishment=1}", "2R > T + S"),
        ("game.payoffs={reward=3}", "game.payoffs.sucker: Field required"),
        ("game.kind=custom", "needs game.payoffs"),
        ("game.noise=1.5", "game.noise = 1.5"),
        ("variants.x.game.continuation=-0.1", "game.continuation = -0.1"),
        ("variants.x.game.nose=0.1", "Did you mean 'variants.game.noise'"),
        ('opponents=[{name="m", memory_one={first=1, CC=2, CD=0, DC=0, DD=0}}]', "CC = 2"),
        ('opponents=[{name="s", sequence="CCX"}]', "sequence = 'CCX'"),
        ('opponents=[{name="tft", sequence="C"}]', "has a meaning already"),
        ('opponents=[{name="x", model="openai/absent"}]', "one of the study's models"),
        ("opponents=ALLD+promis", "Unknown opponent"),
    ],
)
def test_a_mistake_is_named(setting, message):
    with pytest.raises(InputError) as caught:
        load_study("paper", dict([parse_setting(setting)]))
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"game.noise": 0.1}, "{{ noise }}"),
        ({"game.hidden_length": True}, "may not state the rounds"),
        ({"opponents": "TFT+plea"}, "{{ message }}"),
    ],
)
def test_a_template_that_would_misstate_the_game_is_refused(keys, message, request):
    with pytest.raises(InputError, match=re.escape(message)):
        load_study(request.config.rootpath / "examples/japanese/study.toml", keys)
