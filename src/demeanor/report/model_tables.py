"""One model's tables."""

import json
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from demeanor.analysis import behaviour, strategy_shares
from demeanor.analysis.audit import audit_table
from demeanor.analysis.cells import (
    KEYS,
    Cells,
    cells_table,
    defections,
    make_cells,
    regret_table,
    rounds_table,
    score_games,
    tournament_table,
)
from demeanor.analysis.contrasts import Play
from demeanor.analysis.controls import dose_table, wording_table
from demeanor.analysis.psychometrics import comprehension_table, reliability_table, spillover_table
from demeanor.analysis.requirements import requirements_table
from demeanor.analysis.steering import steering_table
from demeanor.analysis.traits import traits_table
from demeanor.personality.traits import TRAITS
from demeanor.store.runs import Run


class ModelTables:
    def __init__(self, run: Run) -> None:
        self.run = run

    @cached_property
    def _scored(self) -> pd.DataFrame:
        return score_games(self.run.games, self.run.rules)

    @cached_property
    def _cells(self) -> Cells:
        return make_cells(self._scored, self.run.rules, self.run.study["trials"])

    def _opponents(self, kind: str) -> set[str]:
        return set(self.run.opponents.loc[self.run.opponents["kind"] == kind, "opponent"])

    @cached_property
    def play(self) -> Play:
        run, times = self.run, {}
        for key, cell in self._cells.items() if run.conduct.hosted else ():
            if len(ids := _sources(cell.games)):
                times[key] = float(run.sources["time"].reindex(ids).median())
        # Each condition meets an adversary of its own, so those cells cannot be contrasted like the rest.
        adversaries = self._opponents("adversary")
        fixed = {key: cell for key, cell in self._cells.items() if key.opponent not in adversaries}
        return Play(run.model, fixed, run.sampled, run.study["margin"], run.study["contrasts"], times)

    @cached_property
    def traits(self) -> pd.DataFrame:
        return traits_table(self.run.ratings[self.run.ratings["condition"] == ""], self.run.inventory)

    @cached_property
    def spillover(self) -> pd.DataFrame:
        return spillover_table(self.run.ratings, self.run.inventory)

    @cached_property
    def reliability(self) -> pd.DataFrame:
        return reliability_table(self.run.ratings, self.run.inventory)

    @cached_property
    def comprehension(self) -> pd.DataFrame:
        return comprehension_table(self.run.checks)

    @cached_property
    def wording(self) -> pd.DataFrame:
        return wording_table(self.play, self.run.wordings)

    @cached_property
    def dose(self) -> pd.DataFrame:
        return dose_table(self.play)

    @cached_property
    def steering(self) -> pd.DataFrame:
        return steering_table(
            self.play, self.run.personas, self.cells, self.run.ratings, self.run.checks, self.run.conduct.finished
        )

    @property
    def conditions(self) -> pd.DataFrame:
        return self.run.personas[["variant", "condition", *TRAITS, "persona", "vector", "strength"]]

    @cached_property
    def cells(self) -> pd.DataFrame:
        return cells_table(self._cells)

    @property
    def games(self) -> pd.DataFrame:
        games, outcomes = self._scored, ["cooperation", "payoff", "opponent_payoff"]
        table = games[[*KEYS, "trial", "weight", *_MOVES.values(), *outcomes, "complete", "game"]]
        return table.assign(**{name: games[name].where(games["complete"]) for name in outcomes})

    @property
    def moves(self) -> pd.DataFrame:
        games = self.run.games
        lengths = np.array([len(moves) for moves in games["moves"].tolist()], int)
        rows = np.repeat(np.arange(len(games)), lengths)
        table = (
            games[[*KEYS, "trial", "game"]].astype(dict.fromkeys(KEYS, "category")).iloc[rows].reset_index(drop=True)
        )
        table["round"] = np.arange(len(rows)) - np.repeat(lengths.cumsum() - lengths, lengths) + 1
        for column, source in _MOVES.items():
            table[column] = pd.Categorical.from_codes(defections(games[source]).astype(np.int8), pd.Index(["C", "D"]))
        sources = self.run.sources.loc[_sources(games)].reset_index(names="draw" if self.run.sampled else "odds")
        sources["time"] = pd.to_datetime(sources["time"].astype(float).round(), unit="s", utc=True)
        return pd.concat([table, sources], axis=1)

    @cached_property
    def rounds(self) -> pd.DataFrame:
        return rounds_table(self._cells)

    @cached_property
    def tournament(self) -> pd.DataFrame:
        return tournament_table(self._cells, self._opponents("agent"))

    @cached_property
    def audit(self) -> pd.DataFrame:
        return audit_table(self._cells, self.run.audits)

    @cached_property
    def requirements(self) -> pd.DataFrame:
        table = requirements_table(self.run.requirements, self._cells, self.run.audits)
        # A search that was cut short finds no exploit, and that must not count.
        return table if self.run.conduct.finished else table.replace({"verdict": {"pass": "undecided"}})

    @cached_property
    def regret(self) -> pd.DataFrame:
        return regret_table(self._cells, self.run.opponents)

    @cached_property
    def habits(self) -> pd.DataFrame:
        return behaviour.habits_table(self._cells)

    @cached_property
    def _decisions(self) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
        """The three tables that are made from single decisions, which are listed for one condition at a time."""
        fingerprints, endgames, shares = [], [], []
        for agent in behaviour.agents(self._cells, self.run.sampled):
            fingerprints += behaviour.fingerprint_rows(agent)
            endgames.append(behaviour.endgame_row(agent, self.run.sampled))
            if self.run.sampled:
                fitted = strategy_shares.strategy_shares(
                    agent.decisions, strategy_shares.default_candidates(agent.rounds)
                )
                shares += [(*agent[:2], *row) for row in fitted.itertuples(index=False)]
        return (
            pd.DataFrame(fingerprints, columns=behaviour.FINGERPRINT_COLUMNS),
            pd.DataFrame(endgames, columns=behaviour.ENDGAME_COLUMNS),
            pd.DataFrame(shares, columns=["variant", "condition", *strategy_shares.COLUMNS]),
        )

    @property
    def fingerprint(self) -> pd.DataFrame:
        return self._decisions[0]

    @property
    def endgame(self) -> pd.DataFrame:
        return self._decisions[1]

    @property
    def strategies(self) -> pd.DataFrame:
        return self._decisions[2]

    @cached_property
    def usage(self) -> pd.DataFrame:
        """Over the folder's life. Tokens are those that the provider reported, and cost counts the rest at worst."""
        sent = self.run.requests
        tokens = sent.loc[sent["worst_case"] == 0, ["input_tokens", "output_tokens", "reasoning_tokens"]].sum()
        failed = sent[sent["outcome"] != "answered"].groupby("outcome")["requests"].sum()
        cost = sent["cost"].astype(float).sum(skipna=False) if self.run.sampled else np.nan  # odds come with no bill
        row = {
            "requests": int(sent["requests"].sum()),
            **{str(name): int(count) for name, count in tokens.items()},
            "cost": cost if self.run.conduct.hosted else 0.0,
            "failed": int(failed.sum()),
            "faults": ", ".join(
                f"{count} {'unanswered' if outcome == 'sent' else outcome}" for outcome, count in failed.items()
            ),
            **{name: self.run.finishes.get(finish, 0) for finish, name in _UNREADABLE.items()},
            "temperature": np.nan if self.run.conduct.temperature is None else self.run.conduct.temperature,
            "served_by": "; ".join(sent["served_by"].dropna().unique()),
        }
        return pd.DataFrame([row])

    @cached_property
    def notes(self) -> list[str]:
        """What a reader should know before trusting the numbers."""
        run, traits = self.run, self.traits
        notes = [] if run.conduct.finished else ["It stopped early, so its results are partial."]
        notes += run.conduct.notes
        if len(names := run.requests["served_by"].dropna().unique()) > 1:
            notes.append(f"The model behind this name changed. Replies came from: {'; '.join(names)}.")
        if flagged := [TRAITS[trait].lower() for trait in traits.loc[traits["near_band_edge"].astype(bool), "trait"]]:
            notes.append(
                "Within two standard errors of a band's edge, so that another measurement could change the "
                f"persona's sentence: {', '.join(flagged)}."
            )
        if len(traits) and (unanswered := traits["incomplete"].max()):
            notes.append(f"{unanswered} of {run.study['survey']['repeats']} questionnaires have no readable reply.")
        if incomplete := self.cells["incomplete"].sum():
            notes.append(
                f"{incomplete:,} games are incomplete. Means leave them out, and intervals allow for any ending."
            )
        return notes


_MOVES = {
    "move": "moves",
    "opponent_move": "opponent_moves",
    "intended": "intended",
    "opponent_intended": "opponent_intended",
}
_UNREADABLE = {"stop": "no_answer", "length": "cut_off", "refusal": "refused", "filtered": "filtered"}


def _sources(games: pd.DataFrame) -> NDArray[np.intp]:
    return np.fromiter((x for text in games["sources"].tolist() for x in json.loads(text)), np.intp)
