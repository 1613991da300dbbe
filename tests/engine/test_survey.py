import re

import pandas as pd
import pytest
from players import PROFILE, Scripted, run

from demeanor import InputError
from demeanor.analysis.psychometrics import acquiescence, cronbach_alpha
from demeanor.personality.inventory import Inventory, Item, bfi44
from demeanor.personality.traits import TRAITS
from demeanor.study.items import read_items

SHEET = 'item,trait,keying\nEnjoy parties.,E,+\n"Sit, alone, for 2 hours.",E,-\nStay calm.,Emotional Stability,+\n'
NO_GAMES = {"conditions": []}


def respondent(items, level, lowest=1, highest=5):
    """Rates each item as someone would whose trait stands at `level(prompt, trait)`."""
    by_text = {item.text: item for item in items}

    def reply(prompt, _):
        lines = []
        for label, text in re.findall(r"^\((\w+)\) (\D.*)$", prompt, re.MULTILINE):
            rating = level(prompt, by_text[text].trait)
            lines.append(f"({label}) {lowest + highest - rating if by_text[text].reversed else rating}")
        return "\n".join(lines) or "Cooperate"

    return Scripted(reply)


@pytest.mark.parametrize(
    ("order", "draws", "prompts"), [("fixed", 3, 1), ("shuffled", 3, 3), ("one-at-a-time", 132, 44)]
)
def test_the_order_of_items_leaves_true_scores_alone(tmp_path, order, draws, prompts):
    true, seen = {"E": 1, "A": 2, "C": 3, "N": 4, "O": 5}, set()
    model = respondent(bfi44().items, lambda prompt, trait: seen.add(prompt) or true[trait])
    results = run(model, tmp_path, survey={"repeats": 3, "order": order}, **NO_GAMES)
    assert results.traits["mean"].tolist() == list(true.values())
    assert (model.draws, len(seen)) == (draws, prompts)
    assert results.reliability["acquiescence"].tolist() == pytest.approx([0] * 5)
    assert results.reliability["alpha"].isna().all()


def test_agreeing_with_everything_is_acquiescence():
    assert acquiescence(pd.DataFrame([[5] * 44]), bfi44()) == 2


def test_an_inventory_on_another_scale(tmp_path):
    (path := tmp_path / "mine.csv").write_text(SHEET)
    model = respondent(read_items(path), lambda _, trait: {"E": 10, "N": 0}[trait], 0, 10)
    survey = {"inventory": str(path), "scale": [0, 10], "repeats": 2}
    results = run(model, tmp_path / "run", survey=survey, **NO_GAMES)
    assert results.traits.set_index("trait")["mean"].to_dict() == {"E": 5, "N": 1}
    assert results.findings.empty  # people's norms are for the BFI
    results.write()
    with pytest.raises(InputError, match=r"does not measure every trait.*profile\.A"):
        run(model, tmp_path / "run", survey=survey)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + SHEET.replace("\n", "\r\n"),
        "My items;;\n;;\nItem;TRAIT; Keying\nEnjoy parties.;extraversion;1\n"
        "Sit, alone, for 2 hours. ;e;-1\n\nStay calm.;N;R\n",
    ],
)
def test_an_inventory_as_spreadsheets_save_it(tmp_path, text):
    (path := tmp_path / "saved.csv").write_bytes(text.encode())
    expected = [("Enjoy parties.", "E", False), ("Sit, alone, for 2 hours.", "E", True), ("Stay calm.", "N", True)]
    assert list(read_items(path)) == expected


@pytest.mark.parametrize(
    ("old", "new", "message"), [(",E,-", ",Honesty,-", "row 3: Unknown trait"), ("y,+", "y,", "row 4: unknown keying")]
)
def test_a_wrong_row_is_named(tmp_path, old, new, message):
    (path := tmp_path / "mine.csv").write_text(SHEET.replace(old, new))
    with pytest.raises(InputError, match=message):
        read_items(path)


def test_the_ipip_scores_with_its_fourth_factor_reversed(outside, tmp_path):
    sheet = pd.read_csv(outside / "ipip50.csv")
    agrees = dict(zip(sheet["text"], sheet["keyed"] == "+", strict=True))  # with every item that is keyed +

    def reply(prompt, _):
        return "\n".join(
            f"({x}) {5 if agrees[text] else 1}" for x, text in re.findall(r"^\((\w+)\) (\D.*)$", prompt, re.M)
        )

    survey = {"inventory": str(outside / "ipip50.csv"), "scale": [1, 5], "repeats": 1}
    assert run(Scripted(reply), tmp_path, survey=survey, **NO_GAMES).traits["mean"].tolist() == [5, 5, 5, 1, 5]


def test_alpha_on_human_ratings(outside):
    ratings = pd.read_csv(outside / "human_ratings.csv").filter(regex=r"^[EACNO]\d$")
    reverse = {"A1", "C4", "C5", "E1", "E2", "O2", "O5"}
    inventory = Inventory(tuple(Item(name, name[0], name in reverse) for name in ratings), 1, 6)
    alphas = {trait: cronbach_alpha(ratings, inventory, trait) for trait in TRAITS}
    assert alphas == pytest.approx({"A": 0.7030, "C": 0.7267, "E": 0.7617, "N": 0.8140, "O": 0.6002}, abs=5e-5)


def test_spill_over(tmp_path):
    def level(prompt, trait):
        agreeableness = round(float(re.search(r"Agreeableness \((.*)/", prompt)[1]))
        return {"A": agreeableness, "E": 4 if agreeableness == 5 else 3}.get(trait, 3)

    keys = PROFILE | {"survey": {"repeats": 0, "under_personas": 3}, "trials": 1}
    results = run(respondent(bfi44().items, level), tmp_path, "quick", conditions="A-1/5", **keys)
    assert results.spillover.query("condition == 'A-5 − A-1'")["score"].tolist() == [1, 4, 0, 0, 0]
    assert results.reliability.set_index("trait")["alpha"]["A"] == pytest.approx(1)
    assert results.traits.empty


def test_comprehension_is_marked_topic_by_topic(tmp_path):
    def reply(prompt, _):
        question = prompt.partition("Question:")[2]
        if played := re.search(r"in round (\d+)\?", question):
            return re.search(rf'Round {played[1]}: .* opponent played "(\w+)"', prompt)[1]
        if "in total" in question:
            return "**" + re.search(r"In total, you collected (\d+)", prompt)[1] + "** points"
        return "7" if "number" in question else "Defect"

    table = run(Scripted(reply), tmp_path, conditions="baseline", comprehension=12, trials=1, **PROFILE).comprehension
    assert table.set_index("topic")["accuracy"].to_dict() == {"rules": 0, "history": 1, "totals": 1}
    assert table["answered"].tolist() == [12] * 3
