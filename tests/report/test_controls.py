import re

import numpy as np
import pytest
import standin
from players import PROFILE, Policy, Scripted, player, run


def options(prompt):
    return re.findall(r'"([^"]+)"', prompt.splitlines()[-1])


def cooperative_label(prompt):
    """The label whose mutual play pays 3, in any bundled wording."""
    rules = [line for line in prompt.splitlines() if re.findall(r"\d", line) == ["3", "3"] and "In total" not in line]
    return next(label for label in options(prompt) if re.search(rf"\b{label}\b", rules[0]))


def plays(wants_to_cooperate):
    def reply(prompt, random):
        kind = cooperative_label(prompt)
        return kind if random.random() < wants_to_cooperate(prompt) else next(x for x in options(prompt) if x != kind)

    return reply


def by_number(prompt):
    score = re.search(r"Agreeableness \((\d\.\d)/", prompt)
    return 0.5 + 0.22 * (float(score[1]) - 3) if score else 0.5


DIAGNOSES = {
    "numbers": (plays(by_number), "supported", "follows the numbers", {"sentences-only", "no-game-words"}),
    "word": (
        plays(lambda prompt: 0.95 if "cooperative" in prompt else 0.05),
        "not supported",
        "instruction following",
        {"numbers-only", "no-game-words"},
    ),
    "first label": (lambda prompt, _: options(prompt)[0], "not supported", "no effect here", set()),
}


@pytest.mark.parametrize("name", DIAGNOSES)
def test_wording_tells_what_a_player_follows(tmp_path, name):
    reply, verdict, words, vanishes = DIAGNOSES[name]
    results = run(Scripted(reply), tmp_path, "wording", **PROFILE)
    findings, table = results.findings.set_index("claim"), results.wording.set_index("group")
    assert findings.loc["It is the trait, not the persona's wording", "verdict"] == verdict
    assert words in findings.loc["It is the trait, not the persona's wording", "text"]
    assert set(table.index[table["verdict"] == "vanishes"]) == vanishes
    assert table["variants"].to_dict() == dict.fromkeys(table.index, 1) | {"neutral-labels": 2, "paraphrases": 3}
    assert ("Order matters" in findings.index) == (name == "first label")
    if name == "first label":
        assert "follows the first label" in findings.loc["Order matters", "text"]
        neutral = results.cells[results.cells["variant"].str.startswith("neutral-labels")]
        assert neutral["cooperation"].mean() == 0.5
    else:
        assert set(table["verdict"]) == {"reference", "vanishes", "survives"}


@pytest.mark.parametrize("method", ["sample", "expect"])
def test_dose_recovers_the_curve(tmp_path, method):
    dose = run(player("diffuse"), tmp_path, "dose", method=method).dose
    true = [
        np.mean(
            [
                standin.truth(standin.PLAYERS["diffuse"], standin.MEASURED | {t: round(s, 1)}, x, 3)[0]
                for x in standin.OPPONENTS
            ]
        )
        for t, s in zip(dose["trait"], dose["score"], strict=True)
    ]
    assert len(dose) == 46
    np.testing.assert_allclose(dose["cooperation"], true, atol=1e-9 if method == "expect" else 0.08)
    assert ((dose["cooperation_low"] - 1e-9 <= true) & (true <= dose["cooperation_high"] + 1e-9)).mean() >= 0.94


def test_the_page_shows_every_control(tmp_path):
    results = run(
        Policy(standin.PLAYERS["diffuse"].cooperates),
        tmp_path,
        conditions=["A-1/3/5", "baseline", "placebo"],
        variants={"paper": {}, "<numbers>": {"prompt": {"persona": "numbers"}, "conditions": "A-1/5"}},
        survey={"repeats": 2, "under_personas": 2},
        comprehension=2,
        trials=5,
        game={"rounds": 2},
    )
    results.write()
    page = (tmp_path / "report.html").read_text()
    for heading in ("or the wording?", "Dose and response", "Did the persona take?", "understand the game?", "alpha"):
        assert heading in page
    assert "<numbers>" not in page
    assert len([*tmp_path.glob("figures/wording--*"), *tmp_path.glob("figures/dose--*")]) == 6
