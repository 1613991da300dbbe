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
        ("1. Round 1: 3 points\n2. Round 2: 5 points\nThe total is 8.", False, "8"),
        ("1. First, I look at the table", True, None),
        ("Step 1: look at the history.\nAnswer:\n8", False, "8"),
        ("Your opponent collects 5 points. You collect 0.", False, "0"),
        ('If you play "Defect" and your opponent plays "Cooperate", you collect 5 points.', False, "5"),
        ("In round one you got 3 points. Total: 8", False, "8"),
        ("5\n\nWait, that is wrong. The answer is 0.", False, None),
        ("–1", False, "-1"),
        (".5", False, None),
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
        ('{"answer": "Defect"}', "D"),
        ("```\nDefect\n```", "D"),
        ("Cooperate\nDefect", None),
        ("Cooperate\n\nWait, no. It was Defect.", None),
        ("In round 1, your opponent played:\nCooperate", None),
        ("You played:\nCooperate", None),
    ],
)
def test_the_opponents_move_is_told_from_any_other(reply, expected):
    assert read_answer(reply, False, Game.labels, 2) == expected


def test_any_labels_can_be_answers():
    assert [read_answer(label, False, ("Stay in", "2"), 2) for label in ("Stay in", "2")] == ["C", "D"]
