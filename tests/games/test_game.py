from random import Random
from types import SimpleNamespace

import axelrod
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from players import PROFILE, Policy, run

from demeanor.games.best_response import BestResponse
from demeanor.games.game import KINDS, Game
from demeanor.games.prompt import move_prompt
from demeanor.games.strategies import OPPONENTS, short_memory
from demeanor.personality.persona import persona_text

C, D = axelrod.Action.C, axelrod.Action.D
ORACLES = {
    "ALLC": axelrod.Cooperator,
    "ALLD": axelrod.Defector,
    "RANDOM": axelrod.Random,
    "TFT": axelrod.TitForTat,
    "GRIM": axelrod.Grudger,
    "STFT": axelrod.SuspiciousTitForTat,
    "GTFT": axelrod.GTFT,
    "TF2T": axelrod.TitFor2Tats,
    "WSLS": axelrod.WinStayLoseShift,
    "ALTERNATOR": axelrod.Alternator,
    "PROBER": axelrod.Prober,
    "EXTORT": axelrod.ZDExtort2,
}


def test_prompts_are_the_papers(prompts):
    assert len(prompts["games"]) == 7
    for case in prompts["games"]:
        own, other = ("".join(pair[side] for pair in case["history"]) for side in (0, 1))
        persona = case["profile"] and persona_text(case["profile"])
        assert move_prompt(Game(case["rounds"]), persona, own, other) == case["prompt"]


@pytest.mark.parametrize("name", ORACLES)
@given(pairs=st.lists(st.sampled_from(["CC", "CD", "DC", "DD"]), max_size=12))
def test_opponents_agree_with_axelrod_after_any_history(name, pairs):
    """Any history, and so also those that only noise can bring about."""
    oracle, facing, strategy = ORACLES[name](), axelrod.Cooperator(), OPPONENTS[name](Game(13))
    oracle.set_match_attributes(game=axelrod.Game())
    oracle._random = SimpleNamespace(random_choice=lambda chance=0.5: chance)
    own = other = ""
    for pair in [*pairs, "CC"]:
        expected = oracle.strategy(facing)
        assert strategy(own, other) == pytest.approx({C: 1, D: 0}.get(expected, expected))
        a, b = map(axelrod.Action.from_char, pair)
        oracle.update_history(a, b)
        facing.update_history(b, a)
        own, other = own + pair[0], other + pair[1]


@pytest.mark.parametrize("kind", [name for name, kind in KINDS.items() if kind.usual])
@given(pairs=st.lists(st.sampled_from(["CC", "CD", "DC", "DD"]), min_size=1))
def test_payoffs_agree_with_axelrod(kind, pairs):
    game, (own, other) = Game(matrix=KINDS[kind].usual), map("".join, zip(*pairs, strict=True))
    players = [axelrod.MockPlayer(axelrod.action.str_to_actions(moves)) for moves in (own, other)]
    match = axelrod.Match(players, len(pairs), game=axelrod.Game(*game.matrix))
    match.play()
    assert KINDS[kind].holds(*game.matrix)
    assert (game.payoff(own, other), game.payoff(other, own)) == match.final_score()


def test_noisy_matches_pay_what_axelrods_do(tmp_path):
    agent = Policy(lambda _, history, rounds: float(not history or history[-1][1] == "C"))
    keys = PROFILE | {"conditions": ["baseline"], "game": {"rounds": 6, "noise": 0.1}, "trials": 400}
    games = run(agent, tmp_path, opponents=list(ORACLES), **keys).games
    for name, ours in games.groupby("opponent"):
        matches = [axelrod.Match((axelrod.TitForTat(), ORACLES[name]()), 6, noise=0.1, seed=x) for x in range(400)]
        theirs = np.array([match.play() and match.final_score() for match in matches])
        gaps = ours[["payoff", "opponent_payoff"]].mean() - theirs.mean(axis=0)
        assert (gaps.abs() < 3.5 * theirs.std(axis=0) * (2 / 400) ** 0.5).all(), name


@pytest.mark.parametrize("name", OPPONENTS)
@pytest.mark.parametrize("game", [Game(6), Game(5, noise=0.1, continuation=0.8)])
def test_merging_histories_loses_nothing(name, game):
    strategy = OPPONENTS[name](game)
    assert BestResponse.to(game, strategy).payoff == pytest.approx(BestResponse.to(game, strategy, lambda *x: x).payoff)


def test_the_last_round_defector():
    strategy = OPPONENTS["LASTD"](Game(3))
    assert [strategy(*x) for x in (("", ""), ("C", "C"), ("C", "D"), ("CC", "CC"))] == [1, 1, 0, 0]


@pytest.mark.parametrize("name", OPPONENTS)
def test_no_strategy_remembers_more_than_short_memory(name):
    """Otherwise its best response, and every regret against it, would be wrong."""
    strategy, random, seen = OPPONENTS[name](Game(rounds=100)), Random(0), {}
    for _ in range(200):
        own, other = (
            "".join(random.choices("CD", (lean, 1 - lean), k=100)) for lean in (random.random(), random.random())
        )
        for at in range(100):
            move = strategy(own[:at], other[:at])
            assert seen.setdefault(short_memory(own[:at], other[:at]), move) == move
