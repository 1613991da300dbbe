"""Reading the latest results back, a model at a time."""

import json
import sqlite3
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from demeanor.analysis.contrasts import Wording
from demeanor.analysis.requirements import Requirement
from demeanor.errors import DemeanorError
from demeanor.games.game import Game, Matrix
from demeanor.personality.inventory import Inventory, Item
from demeanor.personality.traits import TRAITS
from demeanor.store.records import Conduct

SHOWN_GAMES, SHOWN_MOVES = 100, 100_000
"""Prompts and replies are read for so many games of each cell, or for fewer if a model's would pass so many moves."""


@dataclass(frozen=True)
class Transcripts:
    games_a_cell: int
    games: list[int]
    lines: dict[int, str]
    prompts: dict[int, list[tuple[str, list[int]]]]
    """Each message's role and lines."""
    replies: dict[int, list[str]]
    """For each draw that became a move: the attempts before it, and then its own text."""


@dataclass(frozen=True)
class Run:
    """One model's results. Studies stay plain JSON, so that no later schema can refuse them."""

    model: str
    name: str
    started: float
    study: dict[str, Any]
    settings: dict[str, Any]
    studies_before_draws: list[dict[str, Any]]
    """Those that the folder held before its first reply."""
    versions: dict[str, str]
    conduct: Conduct
    rules: dict[str, Game]
    wordings: dict[str, Wording]
    opponents: pd.DataFrame
    requirements: list[Requirement]
    audits: pd.DataFrame
    inventory: Inventory
    ratings: pd.DataFrame
    checks: pd.DataFrame
    personas: pd.DataFrame
    vectors: dict[str, bytes]
    """Safetensors files, by name."""
    games: pd.DataFrame
    sources: pd.DataFrame
    """The readable draws, or under `expect` the odds, by id."""
    requests: pd.DataFrame
    """Totals over the folder's life, by outcome and by what answered."""
    finishes: dict[str, int]
    """Unreadable replies over the folder's life, by how they ended."""
    transcripts: Transcripts

    @property
    def sampled(self) -> bool:
        return bool(self.study["method"] == "sample")


def read_runs(db: sqlite3.Connection, folder: Path) -> list[Run]:
    latest = db.execute("SELECT name, started, study, versions FROM studies WHERE has_results").fetchone()
    if not latest:
        raise DemeanorError(f"The run in {folder} stopped before it had results. Run its command again to go on.")
    study = json.loads(latest[2])
    sampled = study["method"] == "sample"
    rules, wordings = {}, {}
    for variant, group, game, keys in db.execute("SELECT * FROM variants ORDER BY rowid"):
        fields = json.loads(game)
        rules[variant] = Game(**fields | {"labels": tuple(fields["labels"]), "matrix": Matrix(*fields["matrix"])})
        wordings[variant] = Wording(group, json.loads(keys))
    asked = json.loads(db.execute("SELECT inventory FROM inventory").fetchone()[0])
    inventory = Inventory(tuple(Item(*item) for item in asked["items"]), asked["lowest"], asked["highest"])
    early = [json.loads(text) for (text,) in db.execute(_STUDIES_BEFORE_DRAWS)]

    def table(query: str, *keys: object) -> pd.DataFrame:
        cursor = db.execute(query, keys)
        names = [column[0] for column in cursor.description]
        # In parts, because rows as Python objects take ten times the memory of columns.
        parts = [pd.DataFrame(rows, columns=names) for rows in iter(lambda: cursor.fetchmany(20_000), [])]
        whole = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=names)
        return whole.drop(columns="model", errors="ignore")

    agents = db.execute("SELECT model, id, conduct FROM agents ORDER BY rowid").fetchall()
    payers = {model: title for title, model, _ in reversed(agents)}  # entries of one model share its requests
    return [
        Run(
            model=title,
            name=latest[0],
            started=latest[1],
            study=study,
            settings=settings,
            studies_before_draws=early,
            versions=json.loads(latest[3]),
            conduct=_conduct(conduct, title, payers[model]),
            rules=rules,
            wordings=wordings,
            opponents=table("SELECT * FROM opponents").astype({"best_payoff": float}),
            requirements=[Requirement(**json.loads(text)) for (text,) in db.execute("SELECT * FROM requirements")],
            audits=table("SELECT * FROM audits WHERE model = ?", title).astype({"ceiling": float, "capped": bool}),
            inventory=inventory,
            checks=table("SELECT * FROM checks WHERE model = ?", title),
            ratings=_with_scores(table("SELECT * FROM ratings WHERE model = ?", title)),
            personas=_with_scores(table("SELECT * FROM personas WHERE model = ?", title)),
            vectors=dict(db.execute("SELECT vector, file FROM vectors WHERE model = ?", (title,))),
            games=table("SELECT id AS game, * FROM games WHERE model = ?", title)
            .drop(columns="id")
            .astype(_GAME_TYPES),
            sources=table(_DRAWS if sampled else _ODDS, model).set_index("id"),
            requests=table(_REQUESTS, model if payers[model] == title else None),
            finishes=dict(db.execute(_FINISHES, (model if payers[model] == title else None,))),
            transcripts=_transcripts(db, title, sampled),
        )
        for (title, model, conduct), settings in zip(agents, study["models"], strict=True)
    ]


def _conduct(text: str, title: str, payer: str) -> Conduct:
    conduct = Conduct(**json.loads(text))
    shared = () if payer == title else (f"Its requests and cost are counted under {payer}, which is the same model.",)
    return conduct._replace(notes=(*conduct.notes, *shared))


def _with_scores(table: pd.DataFrame) -> pd.DataFrame:
    scores = pd.DataFrame([json.loads(text) for text in table["scores"]], columns=list(TRAITS), dtype=float)
    return pd.concat([table.drop(columns="scores"), scores], axis=1)


def _transcripts(db: sqlite3.Connection, title: str, sampled: bool) -> Transcripts:
    (moves,) = db.execute(_MOVES_A_TRIAL, (title,)).fetchone()
    each = max(1, min(SHOWN_GAMES, SHOWN_MOVES // (moves or 1)))
    games = db.execute(_SHOWN, (title, each)).fetchall()
    ids = json.dumps(sorted({source for _, sources in games for source in json.loads(sources)}))
    replies: dict[int, list[str]] = {}
    for draw, text in db.execute(_ATTEMPTS, (ids,)) if sampled else ():
        replies.setdefault(draw, []).append(text)
    query = f"""SELECT id, messages FROM prompts WHERE id IN (
        SELECT prompt FROM {"draws" if sampled else "odds"} WHERE id IN (SELECT value FROM json_each(?)))"""
    prompts = {prompt: json.loads(messages) for prompt, messages in db.execute(query, (ids,))}
    used = {line for messages in prompts.values() for _, lines in messages for line in lines}
    lines = {line: text for line, text in db.execute("SELECT id, text FROM lines") if line in used}
    return Transcripts(each, [game for game, _ in games], lines, prompts, replies)


_GAME_TYPES: dict[str, Any] = {
    "trial": "Int64",
    "complete": bool,
    "weight": float,
    "replies": float,
    "unreadable": float,
    "slack": float,
}
_STUDIES_BEFORE_DRAWS = """
    SELECT study FROM studies WHERE started <= (SELECT ifnull(min(time), 9e99) FROM (
        SELECT time FROM requests WHERE outcome = 'answered' UNION ALL SELECT time FROM odds))"""
_DRAWS = """
    SELECT draws.id, prompt, request, time, attempt + 1 AS attempts
    FROM draws JOIN requests ON requests.id = request WHERE model = ? AND reading IS NOT NULL"""
_ODDS = """
    SELECT odds.id, prompt, time, ifnull(json_extract(readings, '$.C'), 0) AS cooperate,
        ifnull(json_extract(readings, '$.D'), 0) AS defect, unresolved
    FROM odds JOIN prompts ON prompts.id = prompt WHERE model = ?"""
_REQUESTS = """
    SELECT outcome, worst_case, served_by, count(*) AS requests, total(input_tokens) AS input_tokens,
        total(output_tokens) AS output_tokens, total(reasoning_tokens) AS reasoning_tokens,
        CASE WHEN count(cost) = count(*) THEN total(cost) END AS cost
    FROM requests WHERE model = ? GROUP BY 1, 2, 3 ORDER BY min(id)"""
_FINISHES = """
    SELECT finish, count(*) FROM draws JOIN requests ON requests.id = request
    WHERE model = ? AND reading IS NULL GROUP BY 1"""
_MOVES_A_TRIAL = """
    SELECT sum(longest) FROM (
        SELECT max(length(moves)) AS longest FROM games WHERE model = ? GROUP BY variant, condition, opponent)"""
_SHOWN = """
    SELECT id, sources FROM (
        SELECT id, sources,
            row_number() OVER (PARTITION BY variant, condition, opponent ORDER BY weight DESC, id) AS rank
        FROM games WHERE model = ?) WHERE rank <= ?"""
_ATTEMPTS = """
    SELECT used.id, tried.text FROM draws AS used JOIN draws AS tried USING (prompt, seed, stream, trial, round, seat)
    WHERE used.id IN (SELECT value FROM json_each(?))
        AND (tried.id = used.id OR tried.attempt < used.attempt AND NOT tried.void)
    ORDER BY used.id, tried.attempt"""
