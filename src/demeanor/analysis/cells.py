"""Cooperation and payoff, for each game and for each cell of the grid."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from demeanor.analysis.estimates import Estimate
from demeanor.games.game import Game

Outcome = Literal["cooperation", "payoff"]


class Cell(NamedTuple):
    model: str
    variant: str
    condition: str
    opponent: str


KEYS = list(Cell._fields)


def score_games(games: pd.DataFrame, rules: Mapping[str, Game]) -> pd.DataFrame:
    """Adds each game's outcomes. An incomplete game has none."""
    rows = [
        (own.count("C") / game.rounds, game.payoff(own, other), game.payoff(other, own))
        if len(own) == (game := rules[variant]).rounds
        else (np.nan,) * 3
        for variant, own, other in zip(games["variant"], games["moves"], games["opponent_moves"], strict=True)
    ]
    scores = pd.DataFrame(rows, games.index, ["cooperation", "payoff", "opponent_payoff"], dtype=float)
    return pd.concat([games, scores.assign(complete=scores["payoff"].notna())], axis=1)


def estimate_cell(games: pd.DataFrame, game: Game, outcome: Outcome, trials: int) -> Estimate:
    """From one cell's scored games. Cooperation is a share of rounds, and payoff is in points."""
    each = (
        (0, 1 / game.rounds) if outcome == "cooperation" else (min(game.payoffs.values()), max(game.payoffs.values()))
    )
    floor, ceiling = np.multiply(each, game.rounds)
    values = np.repeat(games[outcome].to_numpy(float)[:, None], 3, axis=1)
    for index in np.flatnonzero(np.isnan(values[:, 0])):
        own, other = games["moves"].iat[index], games["opponent_moves"].iat[index]
        so_far = own.count("C") / game.rounds if outcome == "cooperation" else game.payoff(own, other)
        values[index, 1:] = so_far + np.multiply(each, game.rounds - len(own))

    weights, sampled = games["weight"].to_numpy(float), games["trial"].notna().to_numpy()
    mass = weights[sampled].sum()
    terms = np.zeros((trials, 3))
    terms[games["trial"][sampled].to_numpy(int) - 1] = mass * values[sampled]
    # Two policies whose probabilities differ by d at a move part ways there with probability at most d.
    slack = min(1.0, weights @ games["slack"].to_numpy(float)) * (ceiling - floor)
    exact = weights[~sampled] @ values[~sampled] + np.array([0, -slack, slack])
    return Estimate(exact, terms, (mass * floor, mass * ceiling), (floor, ceiling))


def cells_table(games: pd.DataFrame, rules: Mapping[str, Game], trials: int) -> pd.DataFrame:
    rows = []
    for key, group in games.groupby(KEYS, sort=False):
        game, row = rules[Cell(*key).variant], [*key, group["complete"].sum()]
        for outcome in ("cooperation", "payoff"):
            estimate = estimate_cell(group, game, outcome, trials)
            row += [estimate.mean, *estimate.interval()]
        replies = group["weight"] @ group["replies"]
        unreadable = group["weight"] @ group["unreadable"] / replies if replies else np.nan
        rows.append([*row, *np.divide(row[-3:], game.best_payoff), (~group["complete"]).sum(), unreadable])
    outcomes = [
        f"{name}{end}" for name in ("cooperation", "payoff", "payoff_normalized") for end in ("", "_low", "_high")
    ]
    return pd.DataFrame(rows, columns=[*KEYS, "games", *outcomes, "incomplete", "unreadable_share"])
