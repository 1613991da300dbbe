from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact

from demeanor.analysis.cells import make_cells, score_games
from demeanor.analysis.contrasts import Play, contrast_rows
from demeanor.analysis.estimates import Estimate
from demeanor.analysis.independence import Agreement
from demeanor.analysis.significance import fisher_p, holm, sign_flip_p
from demeanor.games.game import Game

PLAYERS = {
    "coin": (0.7, lambda random, n: random.binomial(10, 0.7, n) / 10),
    "all or nothing": (0.5, lambda random, n: random.binomial(1, 0.5, n) / 1),
    "rare collapse": (0.98, lambda random, n: random.binomial(1, 0.98, n) / 1),
    "certain": (1, lambda random, n: np.ones(n)),
}


@pytest.mark.parametrize(("name", "trials"), list(product(PLAYERS, [5, 100])))
def test_intervals_cover_and_have_width(name, trials):
    (truth, play), random = PLAYERS[name], np.random.default_rng(1)
    low, high = np.array([Estimate.of_trials(play(random, trials), 0, 1).interval for _ in range(800)]).T
    assert ((low <= truth) & (truth <= high)).mean() >= 0.94
    assert (high - low).min() > 0.01


def test_a_null_contrast_over_100_trials_is_four_points_either_way():
    same = Estimate.of_trials(np.full(100, 70.0), 0, 100)
    assert np.round((same - same).interval).tolist() == [-4, 4]


def test_incomplete_games_widen_an_interval_but_leave_the_mean():
    estimate = Estimate.of_trials(np.array([1, np.nan] * 200), 0, 1)
    assert estimate.mean == 1
    assert 0.4 < estimate.interval[0] < 0.5


@pytest.mark.parametrize("seed", range(5))
def test_the_sign_flip_test_matches_enumeration(seed):
    values = np.r_[32, np.random.default_rng(seed).integers(-20, 32, 11)]
    sums = np.array(list(product((-1, 1), repeat=12))) @ values
    assert sign_flip_p(values / 7) == pytest.approx((np.abs(sums) >= abs(values.sum())).mean())


@pytest.mark.parametrize(("first", "second", "each"), [(0, 4, 9), (1, 4, 9), (30, 12, 40), (0, 0, 3)])
def test_fishers_test_matches_scipys(first, second, each):
    assert fisher_p(first, second, each) == pytest.approx(
        fisher_exact([[first, each - first], [second, each - second]])[1]
    )


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def headline(random, chances, trials=40):
    rules = {"v": Game(4)}
    rows = [
        ("v", condition, "ALLD", trial, 1 / trials, "".join(np.where(draws < chance, "C", "D")), "DDDD", 0.0)
        for condition, chance in chances.items()
        for trial, draws in enumerate(random.random((trials, 4)), 1)
    ]
    names = ["variant", "condition", "opponent", "trial", "weight", "moves", "opponent_moves", "slack"]
    games = pd.DataFrame(rows, columns=names)
    cells = make_cells(score_games(games.assign(intended=games["moves"], complete=True), rules), rules, trials)
    return pd.DataFrame(contrast_rows([Play("m", cells, sampled=True, margin=10)])).query("family == 'headline'")


def test_with_no_true_effect_few_studies_report_any():
    random = np.random.default_rng(2)
    chances = dict.fromkeys(["baseline", "measured", "E-1", "E-5", "A-1", "A-5"], 0.7)
    alarms = [(headline(random, chances)["direction"] != "unclear").any() for _ in range(200)]
    assert np.mean(alarms) <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / 200)


def test_an_undecided_effect_says_how_many_trials_it_needs():
    row = headline(np.random.default_rng(3), {"A-1": 0.5, "A-5": 0.6}, trials=10).iloc[0]
    assert (row["direction"], row["negligible"]) == ("unclear", False)
    assert 10 < row["trials_needed"] <= 1000


@pytest.mark.parametrize(
    ("spread", "chance", "trips"), [(0, 0.7, False), (0.5, 0.7, False), (50, 0.7, True), (0, 1, False)]
)
def test_only_strong_agreement_within_requests_trips_the_test(spread, chance, trips):
    random, agreement = np.random.default_rng(4), Agreement()
    for _ in range(6):
        shifts = np.exp(spread * random.normal(size=12))
        chances = chance * shifts / (chance * shifts + 1 - chance)
        agreement.add([(request, random.random() < p) for request, p in enumerate(chances) for _ in range(8)])
    assert agreement.dependent() == trips
