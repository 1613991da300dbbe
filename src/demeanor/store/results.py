"""Writing a study and its results."""

import json
import sqlite3
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict

from demeanor.store.purchases import Purchases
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
    ids = [Purchases(db).model(record.identity) for record in records]
    with db:
        for table in ("agents", "variants", "inventory", "ratings", "checks", "personas", "vectors", "games"):
            db.execute(f"DELETE FROM {table}")
        db.execute("UPDATE studies SET has_results = (id = ?)", (study,))
        db.execute("INSERT INTO inventory VALUES (?)", (json.dumps(asdict(grid.inventory)),))
        db.executemany(
            "INSERT INTO variants VALUES (?, ?, ?, ?)",
            ((v.name, v.group, json.dumps(asdict(v.game)), json.dumps(v.keys)) for v in grid.variants.values()),
        )
        for model, record in zip(ids, records, strict=True):
            title = record.title
            db.execute("INSERT INTO agents VALUES (?, ?, ?)", (title, model, json.dumps(record.conduct._asdict())))
            db.executemany(
                "INSERT INTO ratings VALUES (?, ?, ?, ?, ?, ?)",
                ((title, *r[:2], *map(json.dumps, r[2:])) for r in record.ratings),
            )
            db.executemany("INSERT INTO checks VALUES (?, ?, ?, ?, ?, ?, ?)", ((title, *c) for c in record.checks))
            db.executemany(
                "INSERT INTO personas VALUES (?, ?, ?, ?, ?, ?, ?)",
                (
                    (title, p.variant, p.condition, json.dumps(p.scores), p.text, p.vector, p.strength)
                    for p in record.personas
                ),
            )
            db.executemany(
                "INSERT INTO vectors VALUES (?, ?, ?)",
                ((title, name, x.to_safetensors()) for name, x in record.vectors.items()),
            )
            db.executemany(
                "INSERT INTO games VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                ((title, *m[:7], f"[{','.join(map(str, m.sources))}]", *m[8:]) for m in record.matches),
            )
