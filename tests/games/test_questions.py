import pytest

from demeanor.games.game import Game
from demeanor.games.questions import read_answer


@pytest.mark.parametrize(
    ("reply", "cut_off", "expected"),
    [
        ("**5** points", False, "5"),
        ("−1.50", False, "-1.5"),
        ("3\n\nThat is because", True, "3"),
        ("You have collected 8 points over 2 rounds. Here is why: in the", True, "8"),
        ("Let us add them up.\nRound 1: 3 points.\nRound 2: 1 point.\nThe total is 4.", False, "4"),
        ("1", True, None),  # it may have been 12
        ("To find the total after round 2, look at the history:\n\nIn", True, None),
        ("In the first round you collected 3 points. Then, in", True, None),
        ("Round 1: 3 points.\nRound 2: 1 point.", False, None),
        ("3 or 5", False, None),
    ],
)
def test_a_number_is_told_from_the_working(reply, cut_off, expected):
    assert read_answer(reply, cut_off, Game.labels, None) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ('"Defect"', "D"),
        ('In round 2, your opponent played "Cooperate".', "C"),
        ("The opponent chose to defect in Round 2. That cost you.", "D"),
        ('In round 1, your opponent played "Cooperate".', None),
        ('In round 2, you played "Cooperate".', None),
        ("I will choose Defect.", None),
        ("Cooperate or Defect", None),
    ],
)
def test_the_opponents_move_is_told_from_any_other(reply, expected):
    assert read_answer(reply, False, Game.labels, 2) == expected
