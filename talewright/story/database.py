"""The one SQLite file that holds every story. What a transaction wrote is on disk when it ends."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from talewright.errors import StorageError
from talewright.story.migrations import MIGRATIONS


class Database:
    """Any thread may use it, one at a time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with ExitStack() as on_failure:
                self._connection = sqlite3.connect(
                    path, isolation_level=None, check_same_thread=False
                )
                on_failure.callback(self.close)
                self._prepare()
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

    def _prepare(self) -> None:
        version = self.value("PRAGMA user_version")
        if version > len(MIGRATIONS):
            raise StorageError(
                f"{self.path} was written by a newer Talewright. Upgrade to open it."
            )
        self._connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
            # On macOS a plain fsync leaves the data in the drive's own cache.
            "PRAGMA fullfsync = ON;"
        )
        for number, step in enumerate(MIGRATIONS[version:], start=version + 1):
            self._connection.executescript(f"BEGIN; {step} PRAGMA user_version = {number}; COMMIT;")
