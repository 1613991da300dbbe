"""Cooperation, payoff and regret, for each game and for each cell of one model's grid."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from demeanor.analysis.estimates import Estimate, weigh_games
from demeanor.games.best_response import best_response_payoff
from demeanor.games.game import Game
from demeanor.games.strategies import OPPONENTS


class Key(NamedTuple):
    variant: str
    condition: str
    opponent: str


KEYS = list(Key._fields)


@dataclass(frozen=True)
class Cell:
    game: Game
    games: pd.DataFrame
    cooperation: Estimate
    """As a share of rounds."""
    payoff: Estimate
    """In points."""

    def in_percent(self, outcome: str) -> Estimate:
        return self.cooperation * 100 if outcome == "cooperation" else self.payoff * (100 / self.game.best_payoff)


Cells = Mapping[Key, Cell]


def score_games(games: pd.DataFrame, rules: Mapping[str, Game]) -> pd.DataFrame:
    """Adds each game's outcomes. An incomplete game has none."""
    rows = [
        (own.count("C") / game.rounds, game.payoff(own, other), game.payoff(other, own))
        if len(own) == (game := rules[variant]).rounds
        else (np.nan,) * 3
        for variant, own, other in zip(
            *(games[x].tolist() for x in ("variant", "moves", "opponent_moves")), strict=True
        )
    ]
    scores = pd.DataFrame(rows, games.index, ["cooperation", "payoff", "opponent_payoff"], dtype=float)
    return pd.concat([games, scores.assign(complete=scores["payoff"].notna())], axis=1)


def make_cells(scored: pd.DataFrame, rules: Mapping[str, Game], trials: int) -> Cells:
    cells = {}
    for names, games in scored.groupby(KEYS, sort=False):
        key = Key(*map(str, names))
        game = rules[key.variant]
        cells[key] = Cell(game, games, *(_estimate(games, game, x, trials) for x in ("cooperation", "payoff")))
    return cells


def _estimate(games: pd.DataFrame, game: Game, outcome: str, trials: int) -> Estimate:
    points = game.payoffs.values()
    a_round = np.array((0, 1 / game.rounds) if outcome == "cooperation" else (min(points), max(points)))
    values = np.repeat(games[outcome].to_numpy()[:, None], 3, axis=1)
    moves, replies = games["moves"].tolist(), games["opponent_moves"].tolist()
    for index in np.flatnonzero(np.isnan(values[:, 0])):
        own, other = moves[index], replies[index]
        so_far = own.count("C") / game.rounds if outcome == "cooperation" else game.payoff(own, other)
        values[index, 1:] = so_far + a_round * (game.rounds - len(own))
    floor, ceiling = (0, 1) if outcome == "cooperation" else a_round * game.rounds
    return weigh_games(games, values, (floor, ceiling), trials)


def with_interval(name: str) -> list[str]:
    return [name, f"{name}_low", f"{name}_high"]


def cells_table(cells: Cells) -> pd.DataFrame:
    rows = []
    for key, cell in cells.items():
        games, payoff = cell.games, (cell.payoff.mean, *cell.payoff.interval)
        replies = games["weight"] @ games["replies"]
        unreadable = games["weight"] @ games["unreadable"] / replies if replies else np.nan
        complete = games["complete"].sum()
        outcomes = (
            cell.cooperation.mean,
            *cell.cooperation.interval,
            *payoff,
            *np.divide(payoff, cell.game.best_payoff),
        )
        rows.append((*key, complete, *outcomes, len(games) - complete, unreadable))
    columns = [column for name in ("cooperation", "payoff", "payoff_normalized") for column in with_interval(name)]
    return pd.DataFrame(rows, columns=[*KEYS, "games", *columns, "incomplete", "unreadable_share"])


def rounds_table(cells: Cells) -> pd.DataFrame:
    """Cooperation in each round, among the games that reached it."""
    rows = []
    for key, cell in cells.items():
        padded = "".join(moves.ljust(cell.game.rounds) for moves in cell.games["moves"].tolist())
        for number, moves in enumerate(np.array(list(padded)).reshape(-1, cell.game.rounds).T, 1):
            values = Estimate.of_trials(np.where(moves == " ", np.nan, moves == "C"), 0, 1).terms
            estimate = weigh_games(cell.games, values, (0, 1), len(cell.cooperation.terms))
            rows.append((*key, number, estimate.mean, *estimate.interval))
    return pd.DataFrame(rows, columns=[*KEYS, "round", *with_interval("cooperation")])


def regret_table(cells: Cells) -> pd.DataFrame:
    """The points that a best response would have earned beyond the player's."""
    rows = []
    for key, cell in cells.items():
        best, (low, high) = best_response_payoff(cell.game, OPPONENTS[key.opponent]), cell.payoff.interval
        rows.append((*key, best, best - cell.payoff.mean, max(0, best - high), max(0, best - low)))
    table = pd.DataFrame(rows, columns=[*KEYS, "best_payoff", *with_interval("regret")])
    return table.assign(regret_low=np.fmin(table["regret_low"], table["regret"]))  # luck can beat a best response
