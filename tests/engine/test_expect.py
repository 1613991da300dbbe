import numpy as np
import pytest
import standin
from players import PROFILE, Policy, player, run, truth

from demeanor import UnfinishedError
from demeanor.models import Odds

EXPECT = PROFILE | {"method": "expect"}


def test_short_games_come_out_exact_and_resume(tmp_path):
    for expected_prompts in (4 * 21, 0):
        model = player("diffuse")
        results = run(model, tmp_path, "quick", **EXPECT)
        assert len(model.prompts) == expected_prompts
    cells, true = results.cells, truth("diffuse", results.cells, rounds=3)
    for end in ("", "_low", "_high"):
        np.testing.assert_allclose(cells[[f"cooperation{end}", f"payoff{end}"]], true, atol=1e-9)
    np.testing.assert_allclose(cells["unreadable_share"], 0.1)
    assert results.strategies.empty
    extraversion = run(model, tmp_path, "quick", conditions=["E-1", "E-5"], **EXPECT).findings["text"][0]
    assert "negligible" in extraversion


@pytest.mark.parametrize("name", standin.PLAYERS)
def test_long_games_are_unbiased(tmp_path, name):
    errors = []
    for seed in range(8):
        results = run(player(name), tmp_path, conditions=["baseline"], seed=seed, **EXPECT)
        cells = results.cells
        true = np.array(truth(name, cells))[:, 0]
        np.testing.assert_allclose(results.games.groupby("opponent")["weight"].sum(), 1)
        assert ((cells["cooperation_low"] <= true) & (true <= cells["cooperation_high"])).sum() >= 4
        errors.append(cells["cooperation"] - true)
    assert (np.abs(np.mean(errors, axis=0)) <= 4 * np.std(errors, axis=0, ddof=1) / np.sqrt(8) + 1e-3).all()


def test_unresolved_mass_widens_the_bounds(tmp_path):
    class Vague(Policy):
        async def weigh(self, asks):
            for ask in asks:
                yield Odds(ask, {"C": 0.6, "D": 0.2}, unresolved=0.2)

    cell = run(Vague(None), tmp_path, conditions=["baseline"], game={"rounds": 1}, **EXPECT).cells.iloc[0]
    assert cell["cooperation"] == pytest.approx(0.75)
    assert cell["cooperation_low"] <= 0.6 + 1e-9
    assert 0.8 <= cell["cooperation_high"] < 0.91


def test_little_readable_mass_is_refused(tmp_path):
    class Rambling(Policy):
        async def weigh(self, asks):
            for ask in asks:
                yield Odds(ask, {"C": 0.1}, unresolved=0.9)

    with pytest.raises(UnfinishedError, match=r"only 10%") as caught:
        run(Rambling(None), tmp_path, "quick", **EXPECT)
    assert caught.value.exit_code == 2
