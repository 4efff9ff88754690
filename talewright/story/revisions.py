"""Every text that a passage has had, and whose words it holds."""

import json
import re
import time
from dataclasses import dataclass
from typing import Literal

from talewright.story.database import Database
from talewright.story.likeness import common_runs

Author = Literal["writer", "model"]
Insertions = tuple[tuple[int, int], ...]
"""Where each stretch starts and ends, in code points, that is not by the passage's own author."""


@dataclass(frozen=True)
class Revision:
    revision: int
    text: str
    created_at: float


class Revisions:
    def __init__(self, database: Database) -> None:
        self._db = database

    def of(self, passage_id: int) -> list[Revision]:
        sql = "SELECT id, text, created_at FROM revisions WHERE passage_id = ? ORDER BY id"
        return [Revision(*row) for row in self._db.rows(sql, passage_id)]

    def add(self, passage_id: int, text: str, insertions: Insertions = ()) -> int:
        return self._db.run(
            "INSERT INTO revisions (passage_id, text, created_at, insertions) VALUES (?, ?, ?, ?)",
            *(passage_id, text, time.time(), dump_insertions(insertions)),
        )

    def add_changed(
        self, base_id: int, text: str, by: Author | None, *, may_restore: bool = False
    ) -> int:
        """What is new since the base is `by` that one, or else by the passage's own author.

        If it `may_restore` an earlier text, then each word of that is whose it was before.
        """
        [(passage_id, author, old, stored)] = self._db.rows(
            "SELECT passage_id, author, text, insertions FROM revisions"
            " JOIN passages ON passages.id = passage_id WHERE revisions.id = ?",
            base_id,
        )
        same = "SELECT insertions FROM revisions WHERE passage_id = ? AND text = ? LIMIT 1"
        if may_restore and (found := self._db.rows(same, passage_id, text)):
            return self.add(passage_id, text, load_insertions(found[0][0]))
        is_inserted = by not in (None, author)
        return self.add(passage_id, text, _carried(old, load_insertions(stored), text, is_inserted))

    def show(self, revision_id: int) -> int:
        """Returns the id of its passage."""
        passage_id = self._db.value("SELECT passage_id FROM revisions WHERE id = ?", revision_id)
        self._db.run("UPDATE passages SET revision_id = ? WHERE id = ?", revision_id, passage_id)
        return int(passage_id)

    def delete(self, revision_id: int) -> None:
        self._db.run("DELETE FROM revisions WHERE id = ?", revision_id)


def dump_insertions(insertions: Insertions) -> str | None:
    return json.dumps(insertions) if insertions else None


def load_insertions(stored: str | None) -> Insertions:
    return tuple(map(tuple, json.loads(stored))) if stored else ()


def _carried(old: str, insertions: Insertions, new: str, is_inserted: bool) -> Insertions:
    if not (insertions or is_inserted):
        return ()
    before, after = bytearray(len(old)), bytearray([is_inserted]) * len(new)
    for start, end in insertions:
        before[start:end] = b"\1" * (end - start)
    for old_start, new_start, length in common_runs(old, new):
        after[new_start : new_start + length] = before[old_start : old_start + length]
    return tuple(found.span() for found in re.finditer(b"\1+", after))
