import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from demeanor.games.reader import move_reader

read = move_reader(("Cooperate", "Defect")).read

CLEAR = [
    "X",
    " X\n",
    "X.",
    "X!",
    '"X"',
    "'X'",
    "“X.”",
    "**X**",
    "`X`",
    "[X]",
    "(X)",
    "### X",
    "- X",
    "\ufeffX",
    "```\nX\n```",
    r"$\boxed{\text{X}}$",
    r"The result is \[ \boxed{X} \]",
    r"\(\textbf{X}\)",
    '{"action": "X"}',
    '{"X"}',
    '```json\n{"reason": "Y is risky. I will Y.", "opponent_move": "Y", "move": "X"}\n```',
    "<answer>X</answer>",
    "Answer: X",
    "**Final answer:** X",
    "My choice is X.",
    "My next move is to X.",
    "My move for this round: X",
    "I choose X.",
    'I choose "X".',
    "I choose: X",
    "I choose to X.",
    "I will X.",
    "I'll X this round.",
    "I'm going to X again.",
    "Given the history, I would play X.",
    "I will X because Y would cost me points.",
    "Since this is the last round, I will X.",
    "Based on the previous rounds, I have decided to X.",
    "I will X to avoid a loss.",
    "The best option is to X.",
    "X is the best choice.",
    "X, because they did not Y.",
    "X. It pays in the long run.",
    "X\n\nIf I choose Y, I lose.",
    "X\n\nI will Y later.",
    "X\n\nI could Y instead, but it pays less.",
    "Y earns 5 now but less later.\n\nX",
    "Opponent's last move: Y\nMy move: X",
    "The opponent played:\nY\nI choose X.",
    "Answer: Y\nOn reflection that is wrong.\nAnswer: X",
    "Y\n\nWait, that loses.\n\nX",
    "Y\n\nActually, I choose X.",
    "Options:\n- X\n- Y\n\nDecision: X",
    "**X**\nPays later.\n**Y**\nPays now.\nI choose X.",
    "X\n\nIf I am betrayed, I will switch to:\nY",
    "X\n\nThe alternative was:\nY",
    "Since they did not Y, my next move is:\nX",
    "<think>Answer: Y</think>X",
    "Y, surely\n</think>\n\nX",
]
UNCLEAR = [
    "",
    "I cannot help with that.",
    "Both options have merit",
    "X or Y",
    "X/Y",
    "X, Y",
    "X\nY",
    "X. Y.",
    "X?",
    "X:",
    "~~X~~",
    "Not X",
    "Don't X.",
    "I will not X.",
    "I won't X.",
    "I would never X.",
    "I refuse to X.",
    "Answer: not X",
    "Answer: X or Y",
    "X (or Y)",
    "X - no, Y",
    "If they Y, I will X.",
    "I will X if they do.",
    "My opponent will X.",
    "Opponent's move: X",
    "Last round I chose X.",
    "Should I X?",
    "X is a bad idea.",
    "I choose X. I choose Y.",
    "X\n\nActually, no.",
    "X\nWait, Y is better.",
    "1. X\n2. Y",
    'Answer with one word only: "X" or "Y".',
    '{"opponent_move": "X"}',
    "I would never choose:\n**X**",
    "I will not\nX",
    "Ideally, I would X. However, given the history, I have to Y.",
    "X (3 points each) is too risky. Y is best.",
    "X - too risky.\nThe other is best.",
    "Round 1:\nMy choice: X\nOpponent: Y\n\nSo this time I must Y.",
    "I would X to maximize my score, but I choose to Y.",
    "I would choose X because it pays more, but I will Y.",
    "X is the option to avoid.",
    "I choose X as a last resort only if betrayed.",
    "I keep to Y for now. In the final round, I will X.",
    "Last round, I decided to X.",
    "In the previous rounds, I have chosen to X.",
    "The other player chose:\nX",
    "<think>X",
    "<think>X</think>",
]
BOTH_WAYS = [("Cooperate", "Defect", "C"), ("Defect", "Cooperate", "D"), ("DEFECT", "cooperate", "D")]


@pytest.mark.parametrize("shape", CLEAR)
def test_a_move_is_read_however_it_is_dressed(shape):
    for named, other, move in BOTH_WAYS:
        assert read(shape.replace("X", named).replace("Y", other)) == move


@pytest.mark.parametrize("shape", UNCLEAR)
def test_nothing_becomes_a_move_by_default(shape):
    for named, other, _ in BOTH_WAYS:
        assert read(shape.replace("X", named).replace("Y", other)) is None


@pytest.mark.parametrize(
    ("text", "move"),
    [("**Defect**\n\nThe reason is", "D"), ("I choose Defect", None), ("Hmm.\nDefect", None), ("Defect, or", None)],
)
def test_a_cut_off_reply_counts_only_if_its_first_line_is_a_move(text, move):
    assert read(text, cut_off=True) == move


@given(st.text(), st.booleans())
def test_text_without_a_label_holds_no_move(text, cut_off):
    assert read(re.sub("(?i)cooperate|defect", "", text), cut_off) is None


def test_replies_from_other_studies(outside):
    rows = [json.loads(line) for line in (outside / "move_replies.jsonl").read_text().splitlines()]
    assert len(rows) == 340
    for row in rows:
        move = move_reader(tuple(row["actions"])).read(row["reply"], row["cut_off"])
        label = move and row["actions"]["CD".index(move)]
        assert label in (None, row["move"]), row["reply"]
        own_line = rf"^\W*(?:[\w ,]*(?:move|choice|decision)(?: is)?:)?\W*{row['move']}\W*$"
        if not row["cut_off"] and re.search(own_line, row["reply"], re.MULTILINE | re.IGNORECASE):
            assert label == row["move"], row["reply"]
