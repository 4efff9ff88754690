"""One stored story: its passages, its settings, its lore, and what the writer is typing."""

import copy
import time
from dataclasses import dataclass
from typing import Self

from talewright.errors import NotFoundError
from talewright.story.database import Database
from talewright.story.lore import Entry, Lorebook
from talewright.story.settings import StorySettings
from talewright.story.tree import PassageTree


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
        self.lore = Lorebook({uid: Entry.model_validate_json(entry) for uid, entry in lore})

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
        sql = "INSERT INTO lore (story_id, entry) VALUES (?, ?)"
        uid = self._db.run(sql, self.id, entry.model_dump_json())
        self.lore = Lorebook({**self.lore.entries, uid: entry})
        return uid

    def replace_entry(self, uid: int, entry: Entry) -> None:
        self.entry(uid)
        self._db.run("UPDATE lore SET entry = ? WHERE uid = ?", entry.model_dump_json(), uid)
        self.lore = Lorebook({**self.lore.entries, uid: entry})

    def delete_entry(self, uid: int) -> None:
        self.entry(uid)
        self._db.run("DELETE FROM lore WHERE uid = ?", uid)
        self.lore = Lorebook({key: kept for key, kept in self.lore.entries.items() if key != uid})
