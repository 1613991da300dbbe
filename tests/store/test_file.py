import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from players import player, run

import demeanor
from demeanor import InputError


def alter(path, statement):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(statement)


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda path: alter(path, "PRAGMA user_version = 99"), "Upgrade Demeanor"),
        (lambda path: alter(path, "PRAGMA application_id = 7"), "not a Demeanor run"),
        (lambda path: path.write_bytes(path.read_bytes()[:30_000]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-1000]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-4096]), "damaged"),
        (lambda path: path.write_text("not a database at all" * 100), "damaged"),
    ],
)
def test_a_store_that_cannot_be_used_is_left_as_it_is(tmp_path, harm, message):
    run(player("sharp"), tmp_path, "quick", trials=2)
    harm(path := tmp_path / "run.sqlite")
    before = path.read_bytes()
    for attempt in (lambda: demeanor.load(tmp_path), lambda: run(player("sharp"), tmp_path, "quick")):
        with pytest.raises(InputError, match=message):
            attempt()
    assert path.read_bytes() == before


def test_a_folder_without_a_run(tmp_path):
    with pytest.raises(InputError, match=r"holds no run\.sqlite"):
        demeanor.load(tmp_path)


def test_a_run_stored_in_format_1_opens_whole(tmp_path):
    folder = Path(__file__).parents[1] / "data/format-1"
    before = (folder / "run.sqlite").read_bytes()
    with closing(sqlite3.connect(f"{(folder / 'run.sqlite').as_uri()}?mode=ro", uri=True)) as db:
        tables = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        assert all(db.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for name in tables)
    results = demeanor.load(folder)
    for name, expected in json.loads((folder / "tables.json").read_text()).items():
        table = getattr(results, name)
        assert len(table) == expected.pop("rows") > 0, name
        assert dict(table[list(expected)].sum()) == pytest.approx(expected, abs=1e-4), name
    results.write(tmp_path)
    assert [path.read_text("utf-8").isascii() for path in tmp_path.glob("tables/*.tex")] == [True] * 5  # for pdflatex
    assert (folder / "run.sqlite").read_bytes() == before
