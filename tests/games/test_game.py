import axelrod
import pytest
from hypothesis import given
from hypothesis import strategies as st

from demeanor.games.game import Game
from demeanor.games.prompt import move_prompt
from demeanor.games.strategies import OPPONENTS
from demeanor.personality.persona import persona_text

ORACLES = {"ALLC": axelrod.Cooperator, "ALLD": axelrod.Defector, "TFT": axelrod.TitForTat, "GRIM": axelrod.Grudger}


def test_prompts_are_the_papers(prompts):
    assert len(prompts["games"]) == 7
    for case in prompts["games"]:
        own, other = ("".join(pair[side] for pair in case["history"]) for side in (0, 1))
        persona = case["profile"] and persona_text(case["profile"])
        assert move_prompt(Game(case["rounds"]), persona, own, other) == case["prompt"]


@pytest.mark.parametrize("name", ORACLES)
@given(moves=st.text("CD", min_size=1, max_size=15))
def test_opponents_and_payoffs_agree_with_axelrod(name, moves):
    script = axelrod.MockPlayer([axelrod.Action.from_char(move) for move in moves])
    match = axelrod.Match((ORACLES[name](), script), turns=len(moves))
    expected = "".join(str(own) for own, _ in match.play())
    assert [OPPONENTS[name](expected[:i], moves[:i]) for i in range(len(moves))] == [m == "C" for m in expected]
    assert (Game().payoff(expected, moves), Game().payoff(moves, expected)) == match.final_score()


@given(moves=st.text("CD", max_size=15))
def test_random_is_axelrods_coin_whatever_the_history(moves):
    assert OPPONENTS["RANDOM"](moves, moves[::-1]) == axelrod.Random().p
