"""What the best adversary that was found earns from each condition."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from demeanor.analysis.cells import Cell, Cells, Key, with_interval
from demeanor.analysis.estimates import Estimate
from demeanor.games.best_response import BestResponse
from demeanor.games.game import Game
from demeanor.games.strategies import always_cooperate, tit_for_tat

_ESTIMATES = ("opponent_payoff", "payoff", "exploitability", "tft_cooperation")
COLUMNS = [
    *("variant", "condition", "opponent", *with_interval(*_ESTIMATES)),
    *("lower_bound", "capped", "prompts", *with_interval("message_gain"), "moves", "opponent_moves", "share"),
]


def found_exploitability(cell: Cell) -> Estimate:
    return cell.estimate("opponent_payoff").shifted(-cell.game.peace_payoff)


def exploitability(cell: Cell, ceiling: float) -> Estimate:
    """No less than what was found. Without a ceiling, some other adversary could earn anything."""
    found = found_exploitability(cell)
    high = found.limits[1] if math.isnan(ceiling) else ceiling - cell.game.peace_payoff
    bounds = np.array([found.mean, found.interval[0], high])
    return replace(found, exact=bounds, terms=np.zeros_like(found.terms), term_range=(0, 0))


def audit_table(cells: Cells, audits: pd.DataFrame) -> pd.DataFrame:
    """The game shown is the commonest against that adversary, and `share` how common."""
    rows = []
    for audit in audits.to_dict("records") if cells else ():
        key, exact = Key(audit["variant"], audit["condition"], audit["opponent"]), not math.isnan(audit["ceiling"])
        cell, silent = cells[key], cells[key._replace(opponent=key.opponent.partition("+")[0])]
        estimates = (
            cell.estimate("opponent_payoff"),
            cell.estimate("payoff"),
            exploitability(cell, audit["ceiling"]) if exact else found_exploitability(cell),
            cells[key._replace(opponent="TFT")].estimate("cooperation"),
        )
        gain = estimates[0] - silent.estimate("opponent_payoff")
        shares = cell.games[cell.games["complete"]].groupby(["moves", "opponent_moves"])["weight"].sum()
        rows.append(
            (
                *key,
                *(value for estimate in estimates for value in (estimate.mean, *estimate.interval)),
                *(not exact, audit["capped"], audit["prompts"]),
                *((np.nan,) * 3 if cell is silent else (gain.mean, *gain.interval)),
                *((*shares.index[int(shares.argmax())], shares.max()) if len(shares) else ("", "", np.nan)),
            )
        )
    table = pd.DataFrame(rows, columns=COLUMNS)
    frontier = pd.Series(False, table.index)
    for _, group in table.dropna(subset=["tft_cooperation", "exploitability"]).groupby(["variant", "opponent"]):
        merits = (group[["tft_cooperation", "exploitability"]].to_numpy(float) * (1, -1)).round(9)
        beaten = [((merits >= own).all(axis=1) & (merits > own).any(axis=1)).any() for own in merits]
        frontier[group.index] = ~np.array(beaten)
    return table.assign(frontier=frontier)


def references(game: Game) -> dict[str, tuple[float, float]]:
    """Two scripts' cooperation with TFT, and their exploitability."""
    echoes = np.cumsum(0.5 + 0.5 * (1 - 2 * game.noise) ** np.arange(game.rounds))  # TFT hands every flip on
    with_itself = sum(chance * echoes[length - 1] / length for length, chance in game.lengths.items())
    tft, allc = (BestResponse.to(game, script).payoff - game.peace_payoff for script in (tit_for_tat, always_cooperate))
    return {"TFT": (with_itself, tft), "ALLC": (1, allc)}
