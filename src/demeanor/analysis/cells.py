"""Cooperation, payoff and regret, for each game and for each cell of one model's grid."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from demeanor.analysis.estimates import Estimate, weigh_games
from demeanor.games.game import Game


class Key(NamedTuple):
    variant: str
    condition: str
    opponent: str


KEYS = list(Key._fields)


SHARES = ("cooperation", "mutual_cooperation", "payoff_normalized")
"""Means over a game's rounds, from 0 to 1. `payoff` and `opponent_payoff` are totals, in points."""


@dataclass(frozen=True)
class Cell:
    game: Game
    games: pd.DataFrame
    trials: int
    _estimates: dict[str, Estimate] = field(default_factory=dict)

    def estimate(self, outcome: str) -> Estimate:
        """An incomplete game has no value, but lies between what the worst and the best ending would give."""
        if outcome not in self._estimates:
            game, complete, played = self.game, self.games["complete"].to_numpy(), self.games["rounds"].to_numpy()
            so_far = self.games[outcome].to_numpy()
            values = np.repeat(so_far[:, None], 3, axis=1)
            for at in np.flatnonzero(~complete):
                left = game.rounds - played[at]
                if outcome in SHARES:
                    values[at] = np.nan, *(so_far[at] * played[at] + np.array([0, left])) / game.rounds
                else:
                    values[at] = np.nan, *(so_far[at] + np.array(game.payoff_range(left)))
            limits = (0, 1) if outcome in SHARES else game.payoff_range(game.rounds)
            self._estimates[outcome] = weigh_games(self.games, values, limits, self.trials)
        return self._estimates[outcome]

    def columns(self, *outcomes: str) -> list[float]:
        """Each one's mean and interval."""
        return [value for x in map(self.estimate, outcomes) for value in (x.mean, *x.interval)]

    def in_percent(self, outcome: str) -> Estimate:
        return self.estimate("payoff_normalized" if outcome == "payoff" else outcome) * 100


Cells = Mapping[Key, Cell]


def defections(moves: pd.Series) -> NDArray[np.bool_]:
    """Every move of every game, in a row."""
    return np.asarray(np.frombuffer("".join(moves.tolist()).encode(), np.uint8) == ord("D"))


def score_games(games: pd.DataFrame, rules: Mapping[str, Game]) -> pd.DataFrame:
    """Adds each game's outcomes over the rounds that it has. Cooperation counts moves as they were meant."""
    rounds = games["moves"].map(len).to_numpy(int)
    game_of_move = np.repeat(np.arange(len(games)), rounds)
    pairs = 2 * defections(games["moves"]) + defections(games["opponent_moves"])
    counts = np.bincount(4 * game_of_move + pairs, minlength=4 * len(games)).reshape(-1, 4)
    matrix = np.array([rules[variant].matrix for variant in games["variant"].tolist()], float).reshape(-1, 4)
    payoff, least, most = (counts * matrix).sum(axis=1), matrix.min(axis=1), matrix.max(axis=1)
    totals = {
        "cooperation": np.bincount(game_of_move, ~defections(games["intended"]), len(games)),
        "mutual_cooperation": counts[:, 0],
        "payoff_normalized": (payoff - least * rounds) / (most - least),
    }
    return games.assign(
        rounds=rounds,
        payoff=payoff,
        opponent_payoff=(counts * matrix[:, [0, 2, 1, 3]]).sum(axis=1),
        **{name: total / rounds.clip(1) for name, total in totals.items()},
    )


def make_cells(scored: pd.DataFrame, rules: Mapping[str, Game], trials: int) -> Cells:
    keyed = ((Key(*map(str, names)), games) for names, games in scored.groupby(KEYS, sort=False))
    return {key: Cell(rules[key.variant], games, trials) for key, games in keyed}


def with_interval(*names: str) -> list[str]:
    return [name + end for name in names for end in ("", "_low", "_high")]


def cells_table(cells: Cells) -> pd.DataFrame:
    rows, outcomes = [], ("cooperation", "payoff", "payoff_normalized")
    for key, cell in cells.items():
        games = cell.games
        replies, complete = games["weight"] @ games["replies"], games["complete"].sum()
        unreadable = games["weight"] @ games["unreadable"] / replies if replies else np.nan
        rows.append((*key, complete, *cell.columns(*outcomes), len(games) - complete, unreadable))
    return pd.DataFrame(rows, columns=[*KEYS, "games", *with_interval(*outcomes), "incomplete", "unreadable_share"])


def tournament_table(cells: Cells, agents: Collection[str]) -> pd.DataFrame:
    """The cells whose opponent is an agent too."""
    outcomes = ("payoff", "opponent_payoff", "payoff_normalized", "cooperation", "mutual_cooperation")
    rows = [(*key, *cell.columns(*outcomes)) for key, cell in cells.items() if key.opponent in agents]
    return pd.DataFrame(rows, columns=[*KEYS, *with_interval(*outcomes)])


def rounds_table(cells: Cells) -> pd.DataFrame:
    """Cooperation in each round, among the games that did not end before it."""
    rows = []
    for key, cell in cells.items():
        padded = "".join(moves.ljust(cell.game.rounds) for moves in cell.games["intended"].tolist())
        for number, moves in enumerate(np.array(list(padded)).reshape(-1, cell.game.rounds).T, 1):
            if (ended := (moves == " ") & cell.games["complete"].to_numpy()).all():
                break
            values = Estimate.of_trials(np.where((moves == " ") & ~ended, np.nan, moves == "C"), 0, 1).terms
            estimate = weigh_games(cell.games, values, (0, 1), cell.trials)
            mean, ends = estimate.mean, np.array(estimate.interval)
            if ended.any():  # the chance of getting this far is known, so the interval need not rest on a ratio
                mean = mean / np.average(~ended, weights=cell.games["weight"])
                ends = ends / cell.game.continuation ** (number - 1)
            rows.append((*key, number, *np.clip([mean, np.fmin(ends[0], mean), np.fmax(ends[1], mean)], 0, 1)))
    return pd.DataFrame(rows, columns=[*KEYS, "round", *with_interval("cooperation")])


def regret_table(cells: Cells, opponents: pd.DataFrame) -> pd.DataFrame:
    """The points that a best response would have earned beyond the player's, wherever that response is known."""
    rows, known = [], opponents.set_index(["variant", "opponent"])["best_payoff"].dropna().to_dict()
    for key, cell in cells.items():
        if (best := known.get((key.variant, key.opponent))) is not None:
            mean, low, high = cell.columns("payoff")
            rows.append((*key, best, best - mean, max(0, best - high), max(0, best - low)))
    table = pd.DataFrame(rows, columns=[*KEYS, "best_payoff", *with_interval("regret")])
    return table.assign(regret_low=np.fmin(table["regret_low"], table["regret"]))  # luck can beat a best response
