"""Opening a run's file: its format version, its lock, and plain words for what goes wrong with it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from demeanor.errors import DemeanorError, InputError
from demeanor.text import bundled

FILE_NAME = "run.sqlite"
APPLICATION_ID = 0x444D4E52
FORMAT = 1
PAGE_BYTES = 4096


@contextmanager
def writing(folder: Path) -> Iterator[sqlite3.Connection]:
    """Holds the file alone. The lock is the operating system's, so it ends with the process, however that ends."""
    path = folder / FILE_NAME
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"The folder {folder} cannot be made: {error.strerror}. Choose another with -o.") from error
    with _connected(path, "rwc") as db:
        db.execute(f"PRAGMA page_size = {PAGE_BYTES}")
        db.execute("PRAGMA locking_mode = EXCLUSIVE")
        db.execute("BEGIN EXCLUSIVE")
        new = not db.execute("SELECT 1 FROM sqlite_master").fetchone()
        db.commit()
        if new:
            marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT};"
            db.executescript(f"BEGIN; {bundled('store/schema.sql').text} {marks} COMMIT;")
        _check(db, path)
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = NORMAL")
        try:
            yield db
        finally:
            with suppress(sqlite3.Error):  # on a full disk the log stays, and the next run takes it in
                db.execute("PRAGMA journal_mode = DELETE")


@contextmanager
def reading(folder: Path) -> Iterator[sqlite3.Connection]:
    path = folder / FILE_NAME
    if not path.is_file():
        raise InputError(f"{folder} holds no {FILE_NAME}. Give the folder that `demeanor run` wrote.")
    with _connected(path, "ro") as db:
        _check(db, path)
        yield db


@contextmanager
def scratch_copy(folder: Path) -> Iterator[sqlite3.Connection]:
    """The folder's store as a temporary database, or an empty one if it has none."""
    with closing(sqlite3.connect("", check_same_thread=False)) as scratch:
        if (path := folder / FILE_NAME).is_file() and path.stat().st_size:
            with reading(folder) as db:
                db.backup(scratch)
        else:
            scratch.executescript(bundled("store/schema.sql").text)
        yield scratch


@contextmanager
def _connected(path: Path, mode: str) -> Iterator[sqlite3.Connection]:
    # SQLite fills a short last page with zeros. Only a log, left by a full disk, can make such a file whole.
    if path.is_file() and path.stat().st_size % PAGE_BYTES and not any(path.parent.glob(f"{FILE_NAME}-*")):
        raise InputError(f"{path} is damaged or not a Demeanor run (cut short). Restore it, or choose another folder.")
    try:
        db = sqlite3.connect(f"{path.resolve().as_uri()}?mode={mode}", uri=True, timeout=0.5, check_same_thread=False)
        try:
            yield db
        finally:
            db.close()
    except sqlite3.DatabaseError as error:
        raise _explain(error, path) from error


def _check(db: sqlite3.Connection, path: Path) -> None:
    if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise InputError(f"{path} is not a Demeanor run. Choose another folder.")
    if (version := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
        raise InputError(f"{path} has format {version}, and this Demeanor reads up to {FORMAT}. Upgrade Demeanor.")


def _explain(error: sqlite3.DatabaseError, path: Path) -> Exception:
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
            return DemeanorError(f"Another process is using {path.parent}. Wait for it, or choose another folder.")
        case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
            return DemeanorError(
                f"{path} cannot be written ({error}). Is the disk full? What was stored is safe: "
                "make room, and run the same command again."
            )
        case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY | sqlite3.SQLITE_PERM:
            return InputError(f"{path} cannot be opened ({error}). Check its permissions, or choose another folder.")
        case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
            return InputError(
                f"{path} is damaged or not a Demeanor run ({error}). Restore it, or choose another folder."
            )
    return error
