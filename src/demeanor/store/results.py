"""Writing a study's results, and reading them back as tables."""

import json
import sqlite3
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from demeanor.errors import DemeanorError
from demeanor.games.game import Game
from demeanor.store.purchases import Purchases
from demeanor.store.records import Record


def begin_study(
    db: sqlite3.Connection, name: str, study: str, templates: Mapping[str, str], versions: Mapping[str, str]
) -> int:
    with db:
        row = (time.time(), name, study, json.dumps(templates), json.dumps(versions))
        query = "INSERT INTO studies (started, name, study, templates, versions) VALUES (?, ?, ?, ?, ?)"
        return db.execute(query, row).lastrowid or 0


def save_results(db: sqlite3.Connection, study: int, games: Mapping[str, Game], records: Sequence[Record]) -> None:
    ids = [Purchases(db).model(record.identity) for record in records]
    with db:
        for table in ("agents", "variants", "ratings", "personas", "games"):
            db.execute(f"DELETE FROM {table}")
        db.execute("UPDATE studies SET has_results = (id = ?)", (study,))
        db.executemany("INSERT INTO variants VALUES (?, ?)", ((k, json.dumps(asdict(v))) for k, v in games.items()))
        for model, record in zip(ids, records, strict=True):
            title = record.title
            db.execute("INSERT INTO agents VALUES (?, ?, ?, ?)", (title, model, json.dumps(record.notes), record.error))
            db.executemany(
                "INSERT INTO ratings VALUES (?, ?, ?, ?, ?, ?)",
                ((title, r.repeat, r.draw, r.replies, r.unreadable, json.dumps(r.scores)) for r in record.ratings),
            )
            db.executemany(
                "INSERT INTO personas VALUES (?, ?, ?, ?, ?)",
                ((title, p.variant, p.condition, json.dumps(p.scores), p.text) for p in record.personas),
            )
            db.executemany(
                "INSERT INTO games VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                ((title, *m[:7], f"[{','.join(map(str, m.sources))}]", *m[8:]) for m in record.matches),
            )


@dataclass(frozen=True)
class StoredRun:
    """The latest results in a store. `study` stays plain JSON, so that no later schema can refuse it."""

    name: str
    started: float
    study: dict[str, Any]
    versions: dict[str, str]
    rules: dict[str, Game]
    agents: pd.DataFrame
    ratings: pd.DataFrame
    personas: pd.DataFrame
    games: pd.DataFrame
    sources: pd.DataFrame
    """The draws, or under `expect` the odds, by id."""
    requests: pd.DataFrame
    """Totals over the folder's life, by model, outcome and what answered."""


def read_run(db: sqlite3.Connection, folder: Path) -> StoredRun:
    row = db.execute("SELECT name, started, study, versions FROM studies WHERE has_results").fetchone()
    if not row:
        raise DemeanorError(f"The run in {folder} stopped before it had results. Run its command again to go on.")
    study = json.loads(row[2])
    rules = {}
    for variant, text in db.execute("SELECT variant, game FROM variants ORDER BY rowid"):
        fields = json.loads(text)
        rules[variant] = Game(**fields | {"labels": tuple(fields["labels"])})

    def table(query: str) -> pd.DataFrame:
        cursor = db.execute(query)
        names = [column[0] for column in cursor.description]
        # In parts, because rows as Python objects take ten times the memory of columns.
        parts = [pd.DataFrame(rows, columns=names) for rows in iter(lambda: cursor.fetchmany(20_000), [])]
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=names)

    return StoredRun(
        name=row[0],
        started=row[1],
        study=study,
        versions=json.loads(row[3]),
        rules=rules,
        agents=table(
            "SELECT model, identity, copies, notes, error FROM agents JOIN models USING (id) ORDER BY agents.rowid"
        ),
        ratings=_with_scores(table("SELECT * FROM ratings")),
        personas=_with_scores(table("SELECT * FROM personas")),
        games=table("SELECT * FROM games").astype({"trial": "Int64"}).rename(columns={"id": "game"}),
        sources=table(_ODDS if study["method"] == "expect" else _DRAWS).set_index("id"),
        requests=table(_REQUESTS),
    )


def _with_scores(table: pd.DataFrame) -> pd.DataFrame:
    scores = pd.DataFrame([json.loads(text) for text in table["scores"]], columns=list("EACNO"), dtype=float)
    return pd.concat([table.drop(columns="scores"), scores], axis=1)


_DRAWS = """
    SELECT draws.id, prompt, request, time, attempt + 1 AS attempts
    FROM draws JOIN requests ON requests.id = request WHERE reading IS NOT NULL"""
_ODDS = """
    SELECT id, prompt, time, unresolved,
        ifnull(json_extract(readings, '$.C'), 0) AS cooperate, ifnull(json_extract(readings, '$.D'), 0) AS defect
    FROM odds"""
_REQUESTS = """
    SELECT agents.model, outcome, worst_case, served_by, count(*) AS requests, total(input_tokens) AS input_tokens,
        total(output_tokens) AS output_tokens, total(reasoning_tokens) AS reasoning_tokens,
        CASE WHEN count(cost) = count(*) THEN total(cost) END AS cost
    FROM requests JOIN agents ON agents.id = requests.model GROUP BY 1, 2, 3, 4"""
