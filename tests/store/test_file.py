import sqlite3
from contextlib import closing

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
