"""Writing a study and its results."""

import json
import sqlite3
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict

from demeanor.store.purchases import Purchases, to_json
from demeanor.store.records import Record
from demeanor.study.grid import Grid


def begin_study(
    db: sqlite3.Connection, name: str, study: str, templates: Mapping[str, str], versions: Mapping[str, str]
) -> int:
    with db:
        row = (time.time(), name, study, json.dumps(templates), json.dumps(versions))
        query = "INSERT INTO studies (started, name, study, templates, versions) VALUES (?, ?, ?, ?, ?)"
        return db.execute(query, row).lastrowid or 0


def save_results(db: sqlite3.Connection, study: int, grid: Grid, records: Sequence[Record]) -> None:
    """Replaces the results of the study before."""
    ids = [Purchases(db).model(record.identity) for record in records]
    variants = grid.variants.values()
    tables: dict[str, Iterable[Sequence[object]]] = {
        "inventory": [[asdict(grid.inventory)]],
        "variants": ((v.name, v.group, asdict(v.game), v.keys) for v in variants),
        "opponents": (
            (v.name, x.name, x.kind, x.best_payoff(v.game)) for v in variants for x in grid.opponents.values()
        ),
        "requirements": ([requirement._asdict()] for requirement in grid.requirements),
        "agents": ((r.title, model, r.conduct._asdict()) for model, r in zip(ids, records, strict=True)),
        "ratings": ((r.title, *rating) for r in records for rating in r.ratings),
        "checks": ((r.title, *check) for r in records for check in r.checks),
        "personas": (
            (r.title, p.variant, p.condition, p.scores, p.text, p.vector, p.strength)
            for r in records
            for p in r.personas
        ),
        "vectors": ((r.title, name, vector.to_safetensors()) for r in records for name, vector in r.vectors.items()),
        "audits": ((r.title, *audit) for r in records for audit in r.audits),
        "games": ((None, r.title, *match) for r in records for match in r.matches),
    }
    with db:
        db.execute("UPDATE studies SET has_results = (id = ?)", (study,))
        for table, rows in tables.items():
            db.execute(f"DELETE FROM {table}")
            marks = ",".join("?" for _ in db.execute(f"PRAGMA table_info({table})"))
            values = ([to_json(x) if isinstance(x, dict | list | tuple) else x for x in row] for row in rows)
            db.executemany(f"INSERT INTO {table} VALUES ({marks})", values)
