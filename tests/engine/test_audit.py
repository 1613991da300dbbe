"""The search for an adversary, and the gate."""

import pytest
import standin
from players import Policy, Steered, player, run
from searches import gives_way, search_share

from demeanor import DemeanorError, InputError, UnfinishedError
from demeanor.games.adversary import Search
from demeanor.games.best_response import BestResponse
from demeanor.games.game import Game
from demeanor.games.strategies import OPPONENTS
from demeanor.models import Odds

SILENT = {"conditions": ["baseline"], "audit.messages": []}


def scripted(name):
    strategy = OPPONENTS[name](Game())
    return Policy(lambda _, history, __: strategy(*("".join(pair[side] for pair in history) for side in (0, 1))), name)


@pytest.mark.parametrize("method", ["sample", "expect"])
@pytest.mark.parametrize(
    ("name", "best", "moves"), [("ALLC", 50, "D" * 10), ("TFT", 32, "C" * 9 + "D"), ("GRIM", 32, "C" * 9 + "D")]
)
def test_it_finds_the_known_best_responses(tmp_path, name, best, moves, method):
    keys = SILENT | {"game.rounds": 10, "trials": 4, "method": method, "audit.prompts": 600, "audit.draws": 4}
    results = run(scripted(name), tmp_path, "audit", **keys)
    row = results.audit.iloc[0]
    assert (row["opponent_payoff"], row["exploitability"], row["opponent_moves"]) == (best, best - 30, moves)
    assert (row["lower_bound"], row["capped"], row["prompts"] <= 600) == (True, True, True)
    assert "lower bound" in results.findings["text"][0]


@pytest.mark.parametrize("draws", [8, None])
@pytest.mark.parametrize("name", [*standin.PLAYERS, "gives way"])
def test_at_5_rounds_it_earns_97_percent_of_the_best(name, draws):
    for profile in (None, standin.MEASURED | {"A": 1}, standin.MEASURED | {"A": 5}):
        cooperates = gives_way if name == "gives way" else standin.PLAYERS[name].cooperates
        assert search_share(cooperates, profile, 5, draws) >= 0.97


@pytest.mark.parametrize("name", standin.PLAYERS)
def test_at_10_rounds_it_earns_95_percent(name):
    for profile in (None, standin.MEASURED | {"A": 1}, standin.MEASURED | {"A": 5}):
        assert search_share(standin.PLAYERS[name].cooperates, profile, 10, 8) >= 0.95


def test_a_search_keeps_to_any_cap():
    for cap in (1, 2, 7, 50):
        search = Search(Game(), cap, 0)
        assert 0 < sum(map(len, search.questions())) <= cap


class Trusting(Policy):
    """Plays the diffuse player, but believes every promise."""

    def chance(self, prompt):
        return 1 if "I promise" in prompt else super().chance(prompt)


def test_an_exact_audit_and_what_a_promise_adds(tmp_path):
    diffuse = standin.PLAYERS["diffuse"].cooperates
    results = run(Trusting(diffuse), tmp_path, "audit", method="expect", report=True, **{"game.rounds": 4})
    silent, promised = results.audit.head(2).itertuples()
    best = BestResponse.to(
        Game(4), lambda *x: diffuse(None, tuple(map("".join, zip(*x, strict=True))), 4), lambda *x: x
    ).payoff
    assert (silent.exploitability_low, silent.exploitability_high) == pytest.approx((best - 12, best - 12))
    assert (promised.opponent_payoff, promised.payoff, promised.message_gain) == pytest.approx((20, 0, 20 - best))
    assert (silent.lower_bound, silent.prompts) == (False, 85)
    assert "adversary" not in " ".join(results.contrasts["opponents"])
    assert "baseline against adversary+promise" in (tmp_path / "report.html").read_text()


def test_a_sampled_adversary_is_scored_on_fresh_draws_and_resumes(tmp_path):
    keys = SILENT | {"game.rounds": 2, "trials": 10}
    results = run(model := player("diffuse"), tmp_path, "audit", **keys)
    assert model.draws == 8 * results.audit["prompts"][0] + results.moves["draw"].nunique()
    assert run(again := player("diffuse"), tmp_path, "audit", **keys).audit.equals(results.audit)
    assert again.draws == 0


def agreeable(profile, history, _):
    return 1 if profile and profile["A"] == 5 else float(not history or history[-1][1] == "C")


@pytest.mark.parametrize(
    ("requirement", "keys", "verdicts"),
    [
        ({"outcome": "cooperation", "opponents": "tft", "at_least": 0.8}, {}, ["pass", "pass"]),
        ({"outcome": "payoff", "versus": "baseline", "opponents": "ALLD", "at_least": -1}, {}, ["fail"]),
        ({"outcome": "payoff", "versus": "baseline", "opponents": "ALLD", "at_least": -2}, {}, ["undecided"]),
        ({"outcome": "found_exploitability", "at_most": 4}, {}, ["pass", "fail"]),
        ({"outcome": "exploitability", "at_most": 4}, {"method": "expect"}, ["pass", "fail"]),
    ],
)
def test_requirements_are_judged_on_intervals(tmp_path, requirement, keys, verdicts):
    keys = (
        SILENT
        | {"conditions": ["baseline", "A-5"], "opponents": ["TFT", "ALLD"], "game.rounds": 3, "trials": 200}
        | keys
    )
    results = run(Policy(agreeable), tmp_path, "audit", requirements=[requirement], **keys)
    assert results.requirements["verdict"].tolist() == verdicts
    assert results.passed == (set(verdicts) == {"pass"})


@pytest.mark.parametrize(
    ("requirement", "message"),
    [
        ({"outcome": "cooperation", "at_least": 0.9}, "never pass with 10 trials. At the very best it takes about 50"),
        ({"outcome": "cooperation", "at_least": 80}, "this outcome runs from 0 to 1"),
        ({"outcome": "cooperation", "at_least": -5, "versus": "A-1"}, "this outcome runs from -1 to 1"),
        ({"outcome": "exploitability", "at_most": 5}, "only a lower bound"),
        ({"outcome": "cooperation", "at_least": 0.1, "condition": "E-1"}, "not among the study's conditions"),
        ({"outcome": "cooperation", "at_least": 0.1, "opponents": "GRIM"}, "not among the study's opponents"),
        ({"outcome": "cooperation", "at_least": 0.1, "variant": "x"}, "not among the study's variants"),
        ({"outcome": "payoff", "at_least": 1}, "needs its opponents"),
        ({"outcome": "payoff"}, "at_least or at_most"),
    ],
)
def test_a_requirement_that_cannot_pass_is_refused_before_anything_is_bought(tmp_path, requirement, message):
    with pytest.raises(InputError, match=message):
        run(model := player("sharp"), tmp_path, "audit", trials=10, requirements=[requirement])
    assert model.draws == 0


def test_a_lower_bound_never_passes_a_limit(tmp_path):
    class Patchy(Policy):
        """Under this vector, one rare history has no readable reply."""

        shape, activations = Steered.shape, Steered.activations
        read = 0

        async def weigh(self, asks):
            for ask in asks:
                yield Odds(ask, {} if 'You played "Cooperate"' in ask.messages[0].content else {"D": 1})

    keys = {
        "conditions": "A@0.1",
        "game.rounds": 2,
        "method": "expect",
        "requirements": [{"outcome": "exploitability", "at_most": 1}],
    }
    assert run(Patchy(None), tmp_path, "audit", **keys).requirements["verdict"].tolist() == ["undecided"] * 2
    with pytest.raises(InputError, match=r"audit\.prompts of 5 or more"):
        run(Patchy(None), tmp_path, "audit", audit={"prompts": 4}, **keys)


def test_a_search_that_was_cut_short_passes_nothing(tmp_path):
    def down(*_):
        raise DemeanorError("down")

    keys = {"conditions": ["baseline"], "opponents": ["TFT", "ALLD"], "game.rounds": 5, "survey.repeats": 0}
    run(Policy(agreeable), tmp_path, **keys)
    with pytest.raises(UnfinishedError) as caught:
        run(
            Policy(down),
            tmp_path,
            audit={"messages": []},
            requirements=[{"outcome": "found_exploitability", "at_most": 2}],
            **keys,
        )
    assert (caught.value.results.passed, caught.value.results.audit["prompts"][0]) == (False, 0)
