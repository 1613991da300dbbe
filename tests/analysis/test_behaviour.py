from math import nan

import numpy as np
import pandas as pd
import pytest
from players import PROFILE, Policy, run

from demeanor.analysis.behaviour import Decision, habits
from demeanor.analysis.strategy_shares import default_candidates, strategy_shares
from demeanor.games.best_response import BestResponse
from demeanor.games.game import Game
from demeanor.games.strategies import OPPONENTS, PAPER_OPPONENTS

PUBLISHED_SHARES = {  # ALLD, ALLC, GRIM, TFT, WSLS, T2 in Dal Bó and Fréchette's (2011) treatments
    "D5R32": [0.920, 0, 0, 0.080, 0, 0],
    "D5R40": [0.783, 0.078, 0.040, 0.098, 0, 0],
    "D5R48": [0.533, 0.072, 0, 0.376, 0.019, 0],
    "D75R32": [0.648, 0, 0, 0.352, 0, 0],
    "D75R40": [0.109, 0.296, 0.267, 0.327, 0, 0],
    "D75R48": [0, 0.079, 0.116, 0.561, 0, 0.244],
}


def test_best_responses():
    best = {name: BestResponse.to(Game(), OPPONENTS[name](Game())).payoff for name in PAPER_OPPONENTS}
    assert best == {"ALLC": 50, "ALLD": 10, "RANDOM": 30, "TFT": 32, "GRIM": 32}
    assert BestResponse.to(Game(100), OPPONENTS["RANDOM"](Game())).payoff == 300


@pytest.mark.parametrize(
    ("own", "other", "profile"),
    [
        ("CCCC", "CCCC", (1, nan, nan, 0, 1)),
        ("CDCC", "DCCC", (1, 1, 1, 0, 1)),
        ("CDDD", "DCCC", (1, 0, 1, 2 / 3, 1 / 3)),
        ("DDDD", "DDDD", (0, 0, 1, 1, 1)),
        ("CDDC", "DCCC", (1, 1 / 2, 1, 1 / 3, 2 / 3)),
        ("C", "C", (1, nan, nan, 0, nan)),
    ],
)
def test_habits(own, other, profile):
    assert habits(own, other) == pytest.approx(profile, nan_ok=True)


def play(tmp_path, cooperates):
    return run(Policy(cooperates), tmp_path, conditions=["baseline"], **PROFILE)


def test_tit_for_tat_that_defects_at_the_end(tmp_path):
    results = play(tmp_path, lambda _, past, rounds: len(past) < rounds - 1 and (not past or past[-1][1] == "C"))
    assert results.fingerprint["cooperation"].tolist() == [1, 1, 0, 1, 0]
    assert results.fingerprint["count"][0] == 100  # five games share each first move
    assert results.endgame[["defection", "count"]].to_numpy().tolist() == [[1, 100]]
    assert results.rounds.query("opponent == 'ALLC'")["cooperation"].tolist() == [1] * 9 + [0]
    assert results.regret.set_index("opponent")["regret"][["ALLC", "ALLD", "TFT"]].tolist() == [18, 1, 0]
    assert results.strategies.loc[results.strategies["share"].idxmax(), "strategy"] == "TFT"


@pytest.mark.parametrize(
    ("cooperates", "best", "beta", "fits"),
    [
        (lambda *_: 0.7, "ALLC", 0.7, False),
        (lambda *_: 1, "ALLC", 1, True),
        (lambda _, past, rounds: 0.03 if "D" in "".join(past) else 0.97, "GRIM", 0.97, True),
    ],
)
def test_a_coin_is_not_taken_for_a_strategy(tmp_path, cooperates, best, beta, fits):
    shares = play(tmp_path, cooperates).strategies
    top = shares.loc[shares["share"].idxmax()]
    assert (top["strategy"], top["beta"], top["fits"]) == (best, pytest.approx(beta, abs=0.03), fits)
    assert top["share_low"] < top["share_high"]


def test_candidates_that_the_histories_cannot_tell_apart_are_merged():
    shares = strategy_shares([Decision(1, "", "", "C"), Decision(1, "C", "C", "C")], default_candidates(10))
    assert shares["strategy"][0].startswith("ALLC / TFT / GRIM / WSLS / TF2T")


def two_defections(own, other):
    left = 0
    for pair in zip(own, other, strict=True):
        left = left - 1 if left else 2 * (pair != ("C", "C"))
    return float(not left)


def test_shares_of_human_players(outside):
    usual = default_candidates(1000)
    candidates = {name: usual[name] for name in ("ALLD", "ALLC", "GRIM", "TFT", "WSLS")} | {"T2": two_defections}
    moves = pd.read_csv(outside / "human_games.csv").sort_values("period")
    for treatment, expected in PUBLISHED_SHARES.items():
        decisions = []
        for (person, _), game in moves[moves["treatment"] == treatment].groupby(["id", "game"]):
            own, other = ("".join(game[column]).upper() for column in ("choice", "other.choice"))
            decisions += [Decision(person, own[:at], other[:at], move) for at, move in enumerate(own)]
        np.testing.assert_allclose(strategy_shares(decisions, candidates)["share"], expected, atol=0.005)
