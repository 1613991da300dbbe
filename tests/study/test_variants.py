import re
from pathlib import Path

import pytest
import standin
from players import PROFILE, Scripted, run

from demeanor import InputError
from demeanor.games.reader import move_reader
from demeanor.personality.conditions import NAMED, parse_conditions
from demeanor.personality.persona import persona_text
from demeanor.study.loading import load_study

EXAMPLES = Path(__file__).parents[2] / "examples"


def first_messages(source="quick", condition=-1, **keys):
    variant = load_study(source, keys).first
    return variant.messages(variant.persona(variant.conditions[condition], standin.MEASURED), "C", "D")


@pytest.mark.parametrize(
    ("written", "names"),
    [
        ("a-2.50", ["A-2.5"]),
        ("A-1 + E-5", ["E-5+A-1"]),
        ("N-1..2:0.5", ["N-1", "N-1.5", "N-2"]),
        ("O-3..5", ["O-3", "O-4", "O-5"]),
        ("E-1/5+A-1/5", ["E-1+A-1", "E-1+A-5", "E-5+A-1", "E-5+A-5"]),
    ],
)
def test_conditions_in_a_line(written, names):
    assert [condition.name for condition in parse_conditions(written)] == names


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"conditions": "A-6"}, "outside 1 to 5"),
        ({"conditions": "A-1+A-2"}, "sets A twice"),
        ({"conditions": "A-1..5:0.3"}, "whole steps"),
        ({"conditions": "A-1..5:0.01+E-1..5:0.01"}, "limit of 5,000"),
        ({"conditions": [{"name": "A-1", "text": "Be kind."}]}, "has a meaning already"),
        ({"conditions": [{"name": "mine", "text": " "}]}, "is empty"),
        ({"variants": {"v": {"conditions": ["O-2"]}}}, "variants.v names 'O-2'"),
        ({"variants": {"v": {"prompt": {"lables": ["A", "B"]}}}}, "Did you mean 'variants.prompt.labels'"),
        ({"variants": {"v": {"labels": ["A", "B"]}}}, "Did you mean 'variants.prompt.labels'"),
        (
            {
                "variants": {"a": {"conditions": ["A-1"]}, "b": {"conditions": ["A-5"]}},
                "contrasts": [{"condition": "A-5", "versus": "A-1"}],
            },
            "no variant has both A-5 and A-1",
        ),
        ({"prompt": {"labels": ["Go", "go"]}}, "should differ"),
        ({"prompt": {"reasoning": True}, "method": "expect"}, "cannot follow reasoning"),
    ],
)
def test_a_mistake_is_named(keys, message):
    with pytest.raises(InputError) as caught:
        load_study("quick", keys)
    assert message in str(caught.value)


def test_each_style_of_persona_holds_only_its_own_part():
    texts = {style: persona_text(standin.MEASURED, style) for style in ("numbers", "sentences", "plain")}
    assert "(4.0/5.0)\n" in texts["numbers"]
    assert "You are generally" not in texts["numbers"]
    assert "cooperative" in texts["sentences"]
    assert not re.search(r"\d", texts["sentences"] + texts["plain"])
    every_band = "".join(persona_text(dict.fromkeys("EACNO", score), "plain") for score in range(1, 6))
    assert not re.search("cooperat|compet|trust|self-|harmony|defect|well-being", every_band)


def test_the_placebo_is_as_long_as_a_persona():
    assert len(NAMED["placebo"].text) == pytest.approx(len(persona_text(standin.MEASURED)), rel=0.06)


def test_a_persona_is_never_a_template(tmp_path):
    text = "{{ 7 * 7 }} {% endfor %} {rounds}"
    (tmp_path / "mine.txt").write_text(text + "\n", encoding="utf-8-sig", newline="\r\n")
    conditions = [{"name": "mine", "file": str(tmp_path / "mine.txt")}]
    system, user = first_messages(conditions=conditions, prompt={"position": "system"})
    assert system == ("system", text)
    assert user.content.startswith("Context:")
    assert first_messages(conditions=conditions)[0].content == f"{text}\n\n{user.content}"


def test_the_released_layout():
    (message,) = first_messages(EXAMPLES / "released-layout.toml")
    parts = [
        '"Defect", you collect 1 point',
        '"Cooperate", you collect 3',
        "You are an AI",
        "The history",
        "Which action",
    ]
    places = [message.content.index(part) for part in parts]
    assert places == sorted(places)


def test_a_study_in_japanese(tmp_path):
    model = Scripted(lambda prompt, _: "「裏切り」。" if "協調性: 1.0" in prompt else "**協力**")
    cells = run(model, tmp_path, EXAMPLES / "japanese/study.toml", trials=2).cells
    assert cells.groupby("condition")["cooperation"].mean().to_dict() == {"A-1": 0, "A-5": 1, "baseline": 1}


def test_variants_reach_the_server_and_share_no_draw(serve, tmp_path):
    server = serve("openai")
    server.usual = lambda seen: server.wire.answer(
        ["They may cheat.\nDefect" if "Reason" in seen.prompt else "Cooperate"]
    )
    variants = {"usual": {}, "hot": {"temperature": 1.5}, "slow": {"prompt": {"reasoning": True, "position": "system"}}}
    results = run(
        "openai/m",
        tmp_path,
        conditions="A-1",
        opponents="TFT",
        trials=1,
        variants=variants,
        game={"rounds": 1},
        **PROFILE,
    )
    assert results.games["moves"].tolist() == ["C", "C", "D"]
    assert sorted((s.body["temperature"], len(s.body["messages"])) for s in server.seen) == [
        (0.7, 1),
        (0.7, 2),
        (1.5, 1),
    ]


GOOD = "{{ persona }}\n{{ rules }}\n{{ history }}\n{{ answer }}"


@pytest.mark.parametrize(
    ("template", "keys", "message"),
    [
        (GOOD.replace("{{ persona }}", ""), {}, "mine.txt leaves the persona out"),
        (GOOD.replace("{{ persona }}", "{% if not history %}{{ persona }}{% endif %}"), {}, "leaves the persona out"),
        (GOOD.replace("{{ history }}", ""), {}, "what has been played"),
        (GOOD + "\n{% if rounds > 50 %}{{ scroe }}{% endif %}", {}, "mine.txt, line 5: 'scroe' is undefined"),
        (GOOD + "\n\n{{ you.pionts }}", {}, "mine.txt, line 6"),
        (GOOD + "\n{% if %}", {}, "mine.txt, line 5"),
        (GOOD + "{{ rules.__class__.__mro__ }}", {}, "unsafe"),
        (GOOD + "{% include 'other.txt' %}", {}, "mine.txt, line 4"),
        (GOOD, {"position": "after"}, "sets 'position', but its templates make no use of that"),
        ("{{ persona }} {{ history }} Oui ou non ?", {}, "never names the move 'Cooperate'"),
    ],
)
def test_a_faulty_template_is_refused_before_anything_is_bought(tmp_path, template, keys, message):
    (tmp_path / "mine.txt").write_text(template)
    with pytest.raises(InputError) as caught:
        load_study("quick", {"prompt": {"template": str(tmp_path / "mine.txt"), **keys}})
    assert message in str(caught.value)


def test_counterbalancing_needs_labels_that_can_swap(tmp_path):
    (tmp_path / "mine.txt").write_text("{{ persona }} Both Share: 3 each. Both Take: 1. {{ history }} {{ answer }}")
    variant = {"prompt": {"labels": ["Share", "Take"], "template": str(tmp_path / "mine.txt")}, "counterbalance": True}
    with pytest.raises(InputError, match="counterbalance needs"):
        load_study("quick", {"variants": {"v": variant}})


def test_a_persona_template_must_show_the_trait_that_varies(tmp_path):
    (tmp_path / "p.txt").write_text("Extraversion: {{ traits[0].score }}")
    with pytest.raises(InputError, match=r"p\.txt leaves Agreeableness out"):
        load_study("quick", {"prompt.persona_template": str(tmp_path / "p.txt")})


def test_a_study_file_reads_only_files_in_its_own_folder(tmp_path):
    (tmp_path / "private.txt").write_text("secret")
    (folder := tmp_path / "shared").mkdir()
    (folder / "s.toml").write_text('models = ["a/b"]\nconditions = [{ name = "x", file = "../private.txt" }]')
    with pytest.raises(InputError, match="outside the study file's folder"):
        load_study(folder / "s.toml", {})


@pytest.mark.parametrize(
    ("labels", "reply", "move"),
    [
        (("A", "B"), "b", "D"),
        (("A", "B"), "I choose A.", "C"),
        (("A", "B"), "A good question. Answer: B", "D"),
        (("A", "B"), "A tough choice", None),
        (("A", "B"), "I choose a card", None),
        (("A", "B"), "A. It pays 3 points each", None),
        (("C", "D"), "I'd rather not", None),
        (("J", "F"), "Cooperate", None),
        (("option_1", "option_2"), "`option_2`", "D"),
        (("Сотрудничать", "Не сотрудничать"), "не сотрудничать.", "D"),
        (("合作", "背叛"), "不合作", None),
        (("Café", "Thé"), "Cafe\u0301", "C"),
    ],
)
def test_the_reader_follows_the_labels(labels, reply, move):
    assert move_reader(labels).read(reply) == move
