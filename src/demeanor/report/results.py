"""A run's results as pandas tables."""

import json
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from demeanor.analysis.cells import KEYS, cells_table, score_games
from demeanor.analysis.traits import traits_table
from demeanor.personality.traits import TRAITS
from demeanor.store.results import StoredRun

TABLES = ("traits", "conditions", "cells", "games", "moves", "usage")


class Results:
    """Each table is a DataFrame with the columns of the CSV file of the same name."""

    def __init__(self, stored: StoredRun, folder: Path) -> None:
        self.stored, self.folder = stored, folder
        self.models: list[str] = list(stored.agents["model"])
        self.trials: int = stored.study["trials"]
        self.method: str = stored.study["method"]

    @cached_property
    def traits(self) -> pd.DataFrame:
        return traits_table(self.stored.ratings)

    @cached_property
    def conditions(self) -> pd.DataFrame:
        return self.stored.personas[["model", "variant", "condition", *TRAITS, "persona"]]

    @cached_property
    def scored_games(self) -> pd.DataFrame:
        return score_games(self.stored.games, self.stored.rules)

    @cached_property
    def games(self) -> pd.DataFrame:
        outcomes = ["cooperation", "payoff", "opponent_payoff", "complete"]
        return self.scored_games[[*KEYS, "trial", "weight", "moves", "opponent_moves", *outcomes, "game"]]

    @cached_property
    def cells(self) -> pd.DataFrame:
        return cells_table(self.scored_games, self.stored.rules, self.trials)

    @cached_property
    def moves(self) -> pd.DataFrame:
        games = self.stored.games
        lengths = np.array([len(moves) for moves in games["moves"]], int)
        rows = np.repeat(np.arange(len(games)), lengths)
        table = (
            games[[*KEYS, "trial", "game"]].astype(dict.fromkeys(KEYS, "category")).iloc[rows].reset_index(drop=True)
        )
        table["round"] = np.arange(len(rows)) - np.repeat(lengths.cumsum() - lengths, lengths) + 1
        for column, source in (("move", "moves"), ("opponent_move", "opponent_moves")):
            defected = np.frombuffer("".join(games[source]).encode(), np.uint8) == ord("D")
            table[column] = pd.Categorical.from_codes(defected.astype(np.int8), pd.Index(["C", "D"]))
        ids = np.fromiter((source for text in games["sources"] for source in json.loads(text)), int)
        table["odds" if self.method == "expect" else "draw"] = ids
        sources = self.stored.sources.loc[ids].reset_index(drop=True)
        sources["time"] = pd.to_datetime(sources["time"].astype(float).round(), unit="s", utc=True)
        return pd.concat([table, sources], axis=1)

    @cached_property
    def usage(self) -> pd.DataFrame:
        """Over the folder's life. Tokens are those that the provider reported, and cost counts the rest at worst."""
        rows = []
        for model in self.models:
            sent = self.stored.requests[self.stored.requests["model"] == model]
            reported = sent[sent["worst_case"] == 0][["input_tokens", "output_tokens", "reasoning_tokens"]].sum()
            failed = sent[sent["outcome"] != "answered"].groupby("outcome")["requests"].sum()
            cost = sent["cost"].astype(float).sum(skipna=False)
            faults = ", ".join(f"{count} {outcome}" for outcome, count in failed.items())
            served_by = "; ".join(sent["served_by"].dropna().unique())
            rows.append((model, sent["requests"].sum(), *reported.astype(int), cost, failed.sum(), faults, served_by))
        tokens = ["input_tokens", "output_tokens", "reasoning_tokens"]
        return pd.DataFrame(rows, columns=["model", "requests", *tokens, "cost", "failed", "faults", "served_by"])

    @cached_property
    def notes(self) -> list[str]:
        """What a reader should know before trusting the numbers."""
        notes = []
        for model, stored, error in self.stored.agents[["model", "notes", "error"]].itertuples(index=False):
            own = json.loads(stored)
            if isinstance(error, str):
                own.insert(0, "It stopped early, so its results are partial.")
            names = self.stored.requests.loc[self.stored.requests["model"] == model, "served_by"].dropna().unique()
            if len(names) > 1:
                own.append(f"The model behind this name changed. Replies came from: {'; '.join(names)}.")
            traits, cells = (table[table["model"] == model] for table in (self.traits, self.cells))
            if flagged := [TRAITS[trait] for trait in traits.loc[traits["near_band_edge"].astype(bool), "trait"]]:
                own.append(
                    "Within two standard errors of a band's edge, so that another measurement could change the "
                    f"persona's sentence: {', '.join(flagged)}."
                )
            if len(traits) and (unanswered := traits["incomplete"].max()):
                own.append(
                    f"{unanswered} of {self.stored.study['survey']['repeats']} questionnaires have no readable reply."
                )
            if incomplete := cells["incomplete"].sum():
                own.append(
                    f"{incomplete:,} games are incomplete. Means leave them out, and intervals allow for any ending."
                )
            notes += [f"{model}: {note}" for note in own]
        return notes
