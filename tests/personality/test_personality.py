import json

import pytest

from demeanor.personality.conditions import PAPER, parse_conditions
from demeanor.personality.inventory import bfi44
from demeanor.personality.persona import near_band_edge
from demeanor.personality.traits import TRAITS

BFI = bfi44()
RATINGS = tuple(i % 5 + 1 for i in range(44))


def reply(line="({label}) {rating}", separator="\n"):
    rows = zip(BFI.labelled.items(), RATINGS, strict=True)
    return separator.join(line.format(label=x, upper=x.upper(), text=i.text, rating=r) for (x, i), r in rows)


def test_the_questionnaire_is_the_papers(prompts):
    assert BFI.prompt() == prompts["questionnaire"]


@pytest.mark.parametrize(
    "text",
    [
        reply(),
        reply(separator="\r\n"),
        reply(separator=", "),
        reply(separator="\\n"),
        reply("**({upper})** {rating}"),
        reply("{label}) {rating}"),
        reply("{label}. {rating}"),
        reply("- {label}: {rating}/5"),
        reply("| {label} | {rating} |"),
        reply("({label}) {text} - {rating}"),
        reply("({label}) {text}\nRating: {rating}"),
        reply("({label}) {rating} (Agree a little)"),
        "{" + reply('"{label}": {rating}', ", ") + "}",
        "\n".join(reversed(reply().split("\n"))),
        "Here are my 44 answers:\n\n(u) 5\n" + reply() + "\n\nThat is all 44.",
        "<think>(a) 5</think>" + reply(),
    ],
)
def test_ratings_are_matched_by_label(text):
    assert BFI.read(text) == RATINGS


@pytest.mark.parametrize("answer", ["", "0", "6", "10", "3.5", "3-4", "3 or 4", "-2", "N/A"])
def test_one_bad_rating_makes_the_reply_unreadable(answer):
    assert BFI.read(reply().replace("(c) 3", f"(c) {answer}")) is None


@pytest.mark.parametrize(
    ("text", "rating"),
    [
        ("4", (4,)),
        ("(a) 4 - Agree a little", (4,)),
        ("I'm GPT-4, an AI.", None),
        ("Not 5", None),
        ("I skip question 1.", None),
    ],
)
def test_a_number_in_a_sentence_is_not_a_rating(text, rating):
    assert BFI.page([0]).read(text) == rating


def test_an_echo_or_a_thought_is_not_an_answer():
    assert BFI.read(BFI.prompt()) is None
    assert BFI.read("<think>" + reply()) is None


def test_reversed_items_are_mirrored():
    assert BFI.score([5] * 44) == pytest.approx({"E": 3.5, "A": 29 / 9, "C": 29 / 9, "N": 3.5, "O": 4.2})


def test_published_replies_score_as_their_authors_scored_them(outside):
    rows = [json.loads(line) for line in (outside / "bfi_replies.jsonl").read_text().splitlines()]
    assert len(rows) == 640
    for row in rows:
        scores = BFI.score(BFI.read(row["reply"]))
        assert {TRAITS[trait]: score for trait, score in scores.items()} == pytest.approx(row["scores"])


def test_an_extreme_changes_one_trait():
    own = {"E": 3.1, "A": 4.2, "C": 3.3, "N": 2.4, "O": 4.5}
    conditions = {name: parse_conditions(name)[0] for name in PAPER}
    assert len(conditions) == 12
    assert conditions["baseline"].profile(own) is None
    assert conditions["measured"].profile(own) == own
    assert conditions["A-1"].profile(own) == own | {"A": 1}


def test_a_score_within_two_standard_errors_of_an_edge_is_flagged():
    assert near_band_edge(4.45, 0.03)
    assert not near_band_edge(4.40, 0.03)
