"""Looks after the database file: backs it up, and sets it aside if it is damaged."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import RLock

from talewright.errors import DamagedError, StorageError
from talewright.session.events import BackupsChanged, Damage, Notice, Publish
from talewright.session.ticker import Ticker
from talewright.story.backups import BackupFolder, stamp
from talewright.story.catalogue import is_blank
from talewright.story.database import Database, beside

BACKUP_SECONDS = 600


class Vault:
    def __init__(self, data_dir: Path, lock: RLock, publish: Publish) -> None:
        self._lock, self._publish = lock, publish
        self._path = data_dir / "talewright.db"
        self._backups = BackupFolder(data_dir / "backups")
        self._damage: Damage | None = None
        self._backed_up_commits: int | None = None
        self._ticker = Ticker("backups", BACKUP_SECONDS, self.back_up)
        try:
            self.database = Database(
                self._path, lambda: self._backups.take(self._path, "before-upgrade")
            )
        except DamagedError as error:
            self._damage = self._set_aside(error)
            publish(Notice("error", self._damage.message))
            self.database = Database(self._path)

    @property
    def status(self) -> BackupsChanged:
        return BackupsChanged(self._backups.newest_first(), self._damage)

    def start(self) -> None:
        self._ticker.start()

    def close(self) -> None:
        self._ticker.stop()
        with self._lock:
            self.database.close()

    def back_up(self) -> None:
        """If there is anything new to keep."""
        with self._lock:
            commits = self.database.commits
            if commits == self._backed_up_commits or is_blank(self.database):
                return
        try:
            self._backups.take(self._path)
        except StorageError as error:
            self._publish(Notice("warning", str(error)))
        else:
            self._backed_up_commits = commits
            self._announce()

    @contextmanager
    def restoring(self, name: str) -> Iterator[Database]:
        """The block copies what it wants out of the backup."""
        with self._backups.opened(name) as backup:
            yield backup
        self._damage = None
        self._announce()

    def _announce(self) -> None:
        with self._lock:
            self._publish(self.status)

    def _set_aside(self, error: DamagedError) -> Damage:
        folder = self._path.with_name(f"damaged_{stamp()}")
        try:
            offered = self._backups.keep_last_sound("before-damage")
            folder.mkdir()
            # The log goes first: left behind, it would be discarded by the next database.
            for path in (beside(self._path, "-wal"), beside(self._path, "-shm"), self._path):
                if path.exists():
                    path.rename(folder / path.name)
        except OSError as failure:
            raise StorageError(
                f"{error} Nor could it be set aside: {failure.strerror}. "
                "Move it yourself, or choose another folder with --data-dir."
            ) from failure
        advice = f"Restore the backup {offered} to get your stories back."
        message = f"{error} It is kept in {folder}. {advice if offered else 'There is no backup.'}"
        return Damage(message, offered)
