"""The one SQLite file that holds every story. What a transaction wrote is on disk when it ends."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from talewright.errors import DamagedError, StorageError
from talewright.story.conversions import CONVERSIONS
from talewright.story.migrations import MIGRATIONS

# A header that names no known format gives the plain error.
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


class Database:
    """Any thread may use it, one at a time."""

    def __init__(self, path: Path, before_upgrade: Callable[[], object] = lambda: None) -> None:
        """A file that is damaged, or too new, is refused as it was found."""
        self.path = path
        self.commits = 0
        try:
            version = examine(path) if path.exists() else 0
            with ExitStack() as on_failure:
                self._connection = sqlite3.connect(
                    path, isolation_level=None, check_same_thread=False
                )
                on_failure.callback(self.close)
                self._prepare(version, before_upgrade)
                on_failure.pop_all()
        except sqlite3.Error as error:
            raise StorageError(
                f"{path} could not be opened: {error}. "
                "Move it aside, or choose another folder with --data-dir."
            ) from error

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        try:
            with self._connection:
                self._connection.execute("BEGIN IMMEDIATE")
                yield
            self.commits += 1
        except sqlite3.Error as error:
            raise StorageError(
                f"The change was not stored: {error}. "
                f"Check that the disk with {self.path.parent} has room, and try again."
            ) from error

    def rows(self, sql: str, *values: object) -> list[Any]:
        return self._connection.execute(sql, values).fetchall()

    def value(self, sql: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, *values)
        return rows[0][0] if rows else None

    def run(self, sql: str, *values: object) -> int:
        """Returns the id of the row, if the statement adds one."""
        return self._connection.execute(sql, values).lastrowid or 0

    def preference(self, name: str, default: Any = None) -> Any:
        stored = self.value("SELECT value FROM preferences WHERE name = ?", name)
        return default if stored is None else json.loads(stored)

    def set_preference(self, name: str, value: object) -> None:
        self.run("REPLACE INTO preferences VALUES (?, ?)", name, json.dumps(value))

    def _prepare(self, version: int, before_upgrade: Callable[[], object]) -> None:
        self._connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
            # On macOS a plain fsync leaves the data in the drive's own cache.
            "PRAGMA fullfsync = ON;"
        )
        if 0 < version < len(MIGRATIONS):
            before_upgrade()
        for number, step in enumerate(MIGRATIONS[version:], start=version + 1):
            with self._connection:
                self._connection.executescript(f"BEGIN; {step} PRAGMA user_version = {number};")
                if number in CONVERSIONS:
                    CONVERSIONS[number](self._connection)
        if 0 < version < len(MIGRATIONS):
            # This gives back the room that an upgrade has freed. The file is sound without it.
            with suppress(sqlite3.OperationalError):
                self._connection.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")


def reading(path: Path, *, immutable: bool = False) -> AbstractContextManager[sqlite3.Connection]:
    """A connection of its own, for long reads. It neither waits for a writer nor holds one up."""
    uri = f"{path.absolute().as_uri()}?mode=ro&immutable={immutable:d}"
    return closing(sqlite3.connect(uri, uri=True))


def beside(path: Path, suffix: str) -> Path:
    """SQLite keeps its newest changes in `-wal`, and an index of those in `-shm`."""
    return path.with_name(path.name + suffix)


def examine(path: Path) -> int:
    """The version of a file that nobody is using, if it is sound. Nothing is written to it."""
    # SQLite would take an emptied file for a new one, and delete its log.
    problem = "the file is empty"
    try:
        if path.stat().st_size:
            # Even a reader makes a log, unless it is told that the file cannot change.
            with reading(path, immutable=not beside(path, "-wal").exists()) as connection:
                [(version,)] = connection.execute("PRAGMA user_version")
                if version > len(MIGRATIONS):
                    raise StorageError(
                        f"{path} was written by a newer Talewright. Upgrade to open it."
                    )
                verdict = connection.execute("PRAGMA integrity_check(1)").fetchall()
                if verdict == [("ok",)] and version >= 0:
                    return int(version)
                problem = "some of its pages are damaged"
    except UnicodeDecodeError:
        # SQLite's complaint quotes the damaged bytes.
        problem = "its schema is damaged"
    except sqlite3.DatabaseError as error:
        # A file that is only locked, or out of reach, may well be sound.
        if error.sqlite_errorcode & 0xFF not in _DAMAGE_CODES:
            raise
        problem = str(error)
    raise DamagedError(f"{path} could not be opened: {problem}.")
