import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from players import PROFILE, Policy, Scripted, player, run

import demeanor
from demeanor.report.methods import registration


def by_claim(results):
    return results.findings.set_index("claim")


def test_the_diffuse_player(tmp_path):
    findings = by_claim(run(player("diffuse"), tmp_path))
    assert findings.loc["Agreeableness dominates", "verdict"] == "supported"
    assert "higher than people in agreeableness" in findings.loc["Its traits differ from people's", "text"]
    others = findings.loc["Other traits matter little", "text"]
    assert "Extraversion at 5 rather than 1 raises cooperation" in others
    assert not any(trait in others for trait in ("Conscientiousness", "Neuroticism", "Openness"))


def test_another_trait_can_be_the_larger(tmp_path):
    model = Policy(lambda profile, *_: 0.5 + 0.05 * (profile["A"] - 3) - 0.15 * (profile["O"] - 3))
    findings = by_claim(run(model, tmp_path, "quick", conditions="A-1,A-5,O-1,O-5", trials=200, **PROFILE))
    assert findings["verdict"].tolist() == ["not supported", "not supported"]
    assert "The effect of openness is larger" in findings["text"].iloc[0]


def test_games_with_the_published_gpt_4o_means_show_exploitation(outside, tmp_path):
    published = (
        pd.read_csv(outside / "published_cells.csv").query("model == 'gpt-4o'").set_index(["condition", "opponent"])
    )
    run(player("sharp"), tmp_path, conditions=["baseline", "measured"], **PROFILE)
    with closing(sqlite3.connect(tmp_path / "run.sqlite")) as db, db:
        for key, cell in published.loc[["baseline", "measured"]].iterrows():
            # With T=5, R=3, P=1 and S=0, the two means fix the 1,000 rounds' counts up to the mutual cooperations.
            own, points = round(1000 * cell["cooperation"]), round(100 * cell["payoff"])
            counts = [(cc, (points - 3 * cc - (1000 - own)) / 4) for cc in range(own + 1)]
            cc, dc = min(
                ((a, int(b)) for a, b in counts if b == int(b) and 0 <= b <= 1000 - own),
                key=lambda x: abs(2 * x[0] - own),
            )
            pairs = ["CC"] * cc + ["CD"] * (own - cc) + ["DC"] * dc + ["DD"] * (1000 - own - dc)
            for trial in range(100):
                moves = ["".join(pair[side] for pair in pairs[trial::100]) for side in (0, 1)]
                query = (
                    "UPDATE games SET moves = ?1, intended = ?1, opponent_moves = ?2 "
                    "WHERE condition = ?3 AND opponent = ?4 AND trial = ?5"
                )
                db.execute(query, (*moves, *key, trial + 1))
    results = demeanor.load(tmp_path)
    cells = results.cells.set_index(["condition", "opponent"])[["cooperation", "payoff"]]
    pd.testing.assert_frame_equal(cells, published.loc[cells.index, cells.columns])
    assert by_claim(results).loc["A persona raises exploitation", "verdict"] == "supported"


def test_few_trials_leave_claims_undecided(tmp_path):
    findings = run(player("diffuse"), tmp_path, "quick", trials=4).findings
    assert set(findings["verdict"]) == {"undecided"}
    assert findings["text"].str.contains("It would take about").all()


def test_the_more_selective_model_is_named(tmp_path):
    findings = by_claim(run([player("sharp"), player("diffuse")], tmp_path, conditions=["measured"], trials=20))
    assert findings.loc["Models differ in selectivity", "text"].startswith(
        "python/sharp is more selective than python/diffuse"
    )


def test_many_unreadable_replies_are_a_finding(tmp_path):
    model = Scripted(lambda _, random: random.choice(["Cooperate"] * 4 + ["Hm"]))
    assert "Unreadable replies" in by_claim(run(model, tmp_path, "quick", **PROFILE)).index


def test_declared_contrasts_and_when_they_were_stored(tmp_path):
    early = {"condition": "a-1", "versus": "baseline", "opponents": ["TFT"], "name": "hostility"}
    results = run(player("sharp"), tmp_path, "quick", contrasts=[early], margin=5)
    row, cells = results.contrasts.query("family == 'declared'").iloc[0], results.cells.query("opponent == 'TFT'")
    assert (row["contrast"], row["direction"], row["margin"]) == ("hostility", "lower", 5)
    assert row["effect"] == pytest.approx(100 * (cells["cooperation"].iloc[2] - cells["cooperation"].iloc[0]))
    assert "after" not in registration(results.parts[0].run)
    results = run(player("sharp"), tmp_path, "quick", contrasts=[early, {"condition": "A-5", "versus": "baseline"}])
    assert registration(results.parts[0].run).count("after the first draw") == 2


def test_sides_bought_on_different_days_are_flagged(tmp_path):
    assert not run(player("sharp"), tmp_path, "quick", conditions=["baseline", "measured", "A-1"]).notes
    with closing(sqlite3.connect(tmp_path / "run.sqlite")) as db, db:
        db.execute("UPDATE requests SET time = time - 86400")
    (note,) = run(player("sharp"), tmp_path, "quick").notes
    assert "A-5 − A-1, A-5 − measured were bought on different days" in note
