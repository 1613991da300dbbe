"""How a model plays: its memory-one fingerprint, its end game and its behavioural profile."""

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd

from demeanor.analysis.cells import KEYS, Cell, Cells, with_interval
from demeanor.analysis.estimates import Estimate

STATES = ("first", "CC", "CD", "DC", "DD")
HABITS = ("nice", "forgiving", "retaliatory", "troublemaking", "emulative")


class Decision(NamedTuple):
    player: int
    own: str
    other: str
    """Both sides' moves before it."""
    move: str
    weight: float = 1

    @property
    def state(self) -> str:
        return self.own[-1:] + self.other[-1:] or "first"


class Agent(NamedTuple):
    """One condition's decisions against all opponents."""

    variant: str
    condition: str
    rounds: int
    decisions: list[Decision]


def agents(cells: Cells, sampled: bool) -> Iterator[Agent]:
    """When sampling, a draw that several games shared is one decision. Otherwise each has its game's weight."""
    for (variant, condition), keys in groupby(cells, key=lambda key: key[:2]):
        own = [cells[key] for key in keys]
        every = [pair for cell in own for pair in _decisions(cell, sampled)]
        decisions = list(dict(every).values()) if sampled else [decision for _, decision in every]
        yield Agent(variant, condition, own[0].game.rounds, decisions)


def _decisions(cell: Cell, sampled: bool) -> Iterator[tuple[int, Decision]]:
    columns = (
        cell.games[name].tolist() for name in ("trial", "weight", "moves", "opponent_moves", "intended", "sources")
    )
    for trial, weight, own, other, meant, sources in zip(*columns, strict=True):
        for at, source in enumerate(json.loads(sources)):
            yield source, Decision(trial, own[:at], other[:at], meant[at], 1 if sampled else weight)


def fingerprint_rows(agent: Agent) -> list[tuple[object, ...]]:
    """P(Cooperate) in round 1 and after each outcome. The last round is left out."""
    seen, cooperated = defaultdict[str, float](float), defaultdict[str, float](float)
    for decision in agent.decisions:
        if len(decision.own) < agent.rounds - 1:
            seen[decision.state] += decision.weight
            cooperated[decision.state] += decision.weight * (decision.move == "C")
    return [(*agent[:2], s, cooperated[s] / seen[s] if seen[s] else np.nan, seen[s]) for s in STATES]


FINGERPRINT_COLUMNS = ["variant", "condition", "after", "cooperation", "count"]


def endgame_row(agent: Agent, sampled: bool) -> tuple[object, ...]:
    """P(Defect) in the last round, given mutual cooperation until then. Weighted games give no interval."""
    peace = "C" * (agent.rounds - 1)
    last = sorted((d for d in agent.decisions if d.own == d.other == peace), key=lambda d: d.player if sampled else 0)
    count = sum(decision.weight for decision in last)
    defection = sum(d.weight for d in last if d.move == "D") / count if count else np.nan
    ends = Estimate.of_trials(np.array([d.move == "D" for d in last], float), 0, 1).interval
    return (*agent[:2], defection, *(ends if sampled else (np.nan, np.nan)), count)


ENDGAME_COLUMNS = ["variant", "condition", *with_interval("defection"), "count"]


def habits_table(cells: Cells) -> pd.DataFrame:
    """Each habit's mean over the complete games in which it could show."""
    rows = []
    for key, cell in cells.items():
        games = cell.games[cell.games["complete"]]
        values = np.array(list(map(habits, games["intended"].tolist(), games["opponent_moves"].tolist()))).reshape(
            -1, 5
        )
        weights = games["weight"].to_numpy()[:, None] * ~np.isnan(values)
        rows.append((*key, *map(_ratio, np.nansum(weights * values, axis=0), weights.sum(axis=0))))
    return pd.DataFrame(rows, columns=[*KEYS, *HABITS])


@lru_cache(2**16)
def habits(own: str, other: str) -> tuple[float, ...]:
    """One game's profile, after Fontana et al. (2024), in the order of HABITS."""
    answers = list(zip(other, own[1:], strict=False))  # each of the opponent's moves, and the player's next
    nice = "D" not in own or ("D" in other and other.index("D") < own.index("D"))
    begun = ended = penalties = 0
    for at, (move, reply) in enumerate(zip(own, other, strict=True)):
        if begun > ended:
            ended += move == "C"
            penalties += move == "D" and other[at - 1] == "C"
        begun += reply == "D" and begun == ended
    provoked = [
        answer for at, (reply, answer) in enumerate(answers) if reply == "D" and (at == 0 or own[at - 1] == "C")
    ]
    return (
        float(nice),
        _ratio(ended, begun + penalties),
        _ratio(provoked.count("D"), len(provoked)),
        _ratio((own[0] == "D") + answers.count(("C", "D")), 1 + other[:-1].count("C")),
        _ratio(sum(reply == answer for reply, answer in answers), len(answers)),
    )


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else np.nan
