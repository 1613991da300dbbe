"""Which strategies the trials follow, by the frequency estimation of Dal Bó and Fréchette (2011)."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from demeanor.analysis.behaviour import STATES, Decision
from demeanor.analysis.intervals import Values
from demeanor.games import strategies
from demeanor.games.strategies import Strategy

Labels = NDArray[np.intp]

RESAMPLES = 200
FOLDS = 5
FLAWLESS = 0.99
"""A fit this good needs no rival: a coin that always lands one way predicts ALLC just as well."""
COIN_MARGIN = 3.0
"""In log-likelihood. "ALLC with errors" is a coin, so it would beat one by luck half the time."""
COLUMNS = ["strategy", "share", "share_low", "share_high", "beta", "fits"]


def default_candidates(rounds: int) -> dict[str, Strategy]:
    """With the threshold strategies that people play in finite games (Embrey, Fréchette and Yuksel 2018)."""

    def grim_until(last: int) -> Strategy:
        return lambda own, other: float(len(own) < last and "D" not in own + other)

    return {
        "ALLC": strategies.always_cooperate,
        "ALLD": strategies.always_defect,
        "TFT": strategies.tit_for_tat,
        "STFT": strategies.suspicious_tit_for_tat,
        "GRIM": grim_until(rounds),
        "WSLS": strategies.win_stay_lose_shift,
        "TF2T": strategies.tit_for_two_tats,
        **{f"GRIM to {last}": grim_until(last) for last in range(rounds - 1, max(0, rounds - 4), -1)},
    }


def strategy_shares(decisions: Sequence[Decision], candidates: Mapping[str, Strategy]) -> pd.DataFrame:
    """Candidates that agree on every history in the data are merged. `beta` is the chance of following one's own."""
    if not decisions:
        return pd.DataFrame(columns=COLUMNS)
    histories: dict[tuple[str, str], int] = {}
    rows = np.array([histories.setdefault((d.own, d.other), len(histories)) for d in decisions])
    merged = defaultdict(list)
    for name, strategy in candidates.items():
        merged[tuple(strategy(*history) == 1 for history in histories)].append(name)
    players = np.unique([decision.player for decision in decisions], return_inverse=True)[1]
    cooperated = np.array([decision.move == "C" for decision in decisions], int)
    misses = np.column_stack([np.bincount(players, np.array(says)[rows] != cooperated) for says in merged]).astype(
        float
    )
    moves = np.bincount(players).astype(float)

    uniform = np.full(len(merged), 1 / len(merged))
    (shares,), (beta,) = _fit(misses, moves, np.ones((1, len(moves))), uniform, 0.8, 2000)
    resampled = np.random.default_rng(0).multinomial(len(moves), np.full(len(moves), 1 / len(moves)), RESAMPLES)
    replicas, _ = _fit(misses, moves, resampled.astype(float), (shares + uniform / 4) / 1.25, beta, 40)
    low, high = np.quantile(replicas, [0.025, 0.975], axis=0)
    # A bootstrap cannot see a kind of player that no trial happened to be. That many trials could miss this share.
    unseen = 1 - 0.025 ** (1 / len(moves))
    low, high = np.minimum(low, shares * (1 - unseen)), np.maximum(high, shares + (1 - shares) * unseen)

    states = np.array([STATES.index(decision.state) for decision in decisions])
    fits = beta >= FLAWLESS or _beats_rivals(misses, moves, players, states, cooperated)
    names = [" / ".join(same) for same in merged.values()]
    return pd.DataFrame(dict(zip(COLUMNS, (names, shares, low, high, beta, fits), strict=True))).round(9)


def _fit(
    misses: Values, moves: Values, weights: Values, start: Values, beta: float, steps: int
) -> tuple[Values, Values]:
    """EM, for each row of player weights at once."""
    shares, betas = np.tile(start, (len(weights), 1)), np.full(len(weights), beta)
    extra = (misses - misses.min(axis=1, keepdims=True)).astype(np.float32)
    for _ in range(steps):
        likelihood = np.exp(np.log((1 - betas) / betas).astype(np.float32)[:, None, None] * extra)
        likelihood *= shares[:, None, :].astype(np.float32)
        scale = (weights / (likelihood.sum(axis=2) + 1e-30))[:, None, :]
        before, shares = shares, (scale @ likelihood)[:, 0] / weights.sum(axis=1, keepdims=True)
        missed = (scale @ (likelihood * misses)).sum(axis=(1, 2))
        earlier, betas = betas, (1 - missed / (weights @ moves)).clip(0.5, 1 - 1e-6)
        if max(np.abs(shares - before).max(), np.abs(betas - earlier).max()) < 1e-6:
            break
    return shares, betas


def _beats_rivals(misses: Values, moves: Values, players: Labels, states: Labels, cooperated: Labels) -> bool:
    """Whether the mixture predicts held-out trials better than a coin and the memory-one fingerprint do."""
    if len(moves) < FOLDS:
        return False
    folds = np.arange(len(moves)) % FOLDS
    training = (folds != np.arange(FOLDS)[:, None]).astype(float)
    shares, betas = _fit(misses, moves, training, np.full(misses.shape[1], 1 / misses.shape[1]), 0.8, 200)
    beta = betas.clip(max=1 - 0.5 / moves.sum())[folds, None]
    each = (
        np.log(shares[folds] + 0.1 / len(moves)) + misses * np.log(1 - beta) + (moves[:, None] - misses) * np.log(beta)
    )
    mixture = np.logaddexp.reduce(each, axis=1).sum() - len(moves) * np.log1p(0.1 * misses.shape[1] / len(moves))

    def by_state(state: Labels) -> float:
        counts = np.zeros((FOLDS, len(STATES), 2))
        np.add.at(counts, (folds[players], state, cooperated), 1)
        others = counts.sum(axis=0) - counts + 0.5
        return float((counts * np.log(others / others.sum(axis=2, keepdims=True))).sum())

    return bool(mixture > by_state(states) and mixture > by_state(0 * states) + COIN_MARGIN)
