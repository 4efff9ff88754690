"""One stored story: its passages, its settings, its lore, and what the writer is typing."""

import copy
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self, TypeVar

from talewright.errors import NotFoundError
from talewright.story.database import Database
from talewright.story.lore import Entry, Lorebook
from talewright.story.settings import StorySettings
from talewright.story.tree import PassageTree

Value = TypeVar("Value")


@dataclass(frozen=True)
class StorySummary:
    id: int
    opening: str


def list_stories(database: Database) -> list[StorySummary]:
    """Newest first, each with its first words."""
    rows = database.rows(
        "SELECT stories.id, substr(coalesce(text, draft), 1, 80) FROM stories"
        " LEFT JOIN passages ON story_id = stories.id AND parent_id IS NULL"
        " LEFT JOIN revisions ON revisions.id = revision_id ORDER BY stories.id DESC"
    )
    return [StorySummary(*row) for row in rows]


class Story:
    """Reading costs no query. Changes must be made inside a transaction of the database."""

    def __init__(self, database: Database, story_id: int) -> None:
        rows = database.rows("SELECT settings, draft FROM stories WHERE id = ?", story_id)
        if not rows:
            raise NotFoundError(f"There is no story {story_id}.")
        self._db = database
        self.id = story_id
        self.settings = StorySettings.model_validate_json(rows[0][0])
        self.draft: str = rows[0][1]
        self.passages = PassageTree(database, story_id)
        lore = database.rows(
            "SELECT uid, entry FROM lore WHERE story_id = ? ORDER BY uid", story_id
        )
        folders = database.rows(
            "SELECT uid, name FROM lore_folders WHERE story_id = ? ORDER BY uid", story_id
        )
        self.lore = Lorebook(
            {uid: Entry.model_validate_json(entry) for uid, entry in lore}, dict(folders)
        )

    @classmethod
    def create(cls, database: Database) -> Self:
        return cls(
            database, database.run("INSERT INTO stories (created_at) VALUES (?)", time.time())
        )

    def working_copy(self) -> Self:
        """A copy to change. If the transaction fails, the original still matches the disk."""
        twin = copy.copy(self)
        twin.passages = copy.copy(self.passages)
        return twin

    def set_settings(self, settings: StorySettings) -> None:
        stored = settings.model_dump_json(exclude_defaults=True)
        self._db.run("UPDATE stories SET settings = ? WHERE id = ?", stored, self.id)
        self.settings = settings

    def set_draft(self, text: str) -> None:
        self._db.run("UPDATE stories SET draft = ? WHERE id = ?", text, self.id)
        self.draft = text

    def entry(self, uid: int) -> Entry:
        if uid not in self.lore.entries:
            raise NotFoundError(f"This story has no world info entry {uid}.")
        return self.lore.entries[uid]

    def add_entry(self, entry: Entry) -> int:
        self._require_folder(entry.folder)
        sql = "INSERT INTO lore (story_id, entry) VALUES (?, ?)"
        uid = self._db.run(sql, self.id, entry.model_dump_json())
        self.lore = Lorebook({**self.lore.entries, uid: entry}, self.lore.folders)
        return uid

    def replace_entries(self, entries: Mapping[int, Entry]) -> None:
        for uid, entry in entries.items():
            self.entry(uid)
            self._require_folder(entry.folder)
            self._db.run("UPDATE lore SET entry = ? WHERE uid = ?", entry.model_dump_json(), uid)
        if entries:
            self.lore = Lorebook({**self.lore.entries, **entries}, self.lore.folders)

    def delete_entry(self, uid: int) -> None:
        self.entry(uid)
        self._db.run("DELETE FROM lore WHERE uid = ?", uid)
        self.lore = Lorebook(_without(self.lore.entries, uid), self.lore.folders)

    def add_folder(self, name: str) -> int:
        uid = self._db.run("INSERT INTO lore_folders (story_id, name) VALUES (?, ?)", self.id, name)
        self.lore = Lorebook(self.lore.entries, {**self.lore.folders, uid: name})
        return uid

    def rename_folder(self, uid: int, name: str) -> None:
        self._require_folder(uid)
        self._db.run("UPDATE lore_folders SET name = ? WHERE uid = ?", name, uid)
        self.lore = Lorebook(self.lore.entries, {**self.lore.folders, uid: name})

    def delete_folder(self, uid: int) -> None:
        """Its entries stay, outside any folder."""
        self._require_folder(uid)
        inside = {key: one for key, one in self.lore.entries.items() if one.folder == uid}
        self.replace_entries({key: one.changed({"folder": None}) for key, one in inside.items()})
        self._db.run("DELETE FROM lore_folders WHERE uid = ?", uid)
        self.lore = Lorebook(self.lore.entries, _without(self.lore.folders, uid))

    def _require_folder(self, uid: int | None) -> None:
        if uid is not None and uid not in self.lore.folders:
            raise NotFoundError(f"This story has no world info folder {uid}.")


def _without(items: Mapping[int, Value], uid: int) -> dict[int, Value]:
    return {key: kept for key, kept in items.items() if key != uid}
