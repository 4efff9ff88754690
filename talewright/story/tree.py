"""A story's passages: a tree in which nothing is ever deleted, and the branch being read."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from talewright.errors import ConflictError, NotFoundError
from talewright.story.database import Database
from talewright.story.history import History, Operation

Author = Literal["writer", "model"]
Origin = Mapping[str, object]


@dataclass(frozen=True)
class Passage:
    id: int
    num: int
    author: Author
    revision: int
    text: str
    alternatives: tuple[int, ...]
    """The ids of every passage that was ever written at this point, its own among them."""


class PassageTree:
    """Changes must be made inside a transaction of the database."""

    def __init__(self, database: Database, story_id: int) -> None:
        self._db = database
        self._story_id = story_id
        self.history = History(database, story_id)
        self.path: tuple[Passage, ...] = ()
        """The branch being read, from the prompt to the head. A change makes a new tuple."""
        self._follow(database.value("SELECT head_id FROM stories WHERE id = ?", story_id))

    def append(self, author: Author, text: str) -> None:
        self._add(len(self.path), author, [(text, None)])

    def add_replies(
        self, replies: Sequence[tuple[str, Origin]], *, replacing_head: bool
    ) -> list[int]:
        """Add the candidates side by side, and choose the first. Returns their ids."""
        return self._add(len(self.path) - replacing_head, "model", replies)

    def pick(self, passage_id: int) -> None:
        """Change to an alternative of a passage, and to the newest text that followed it."""
        shown = next((one for one in self.path if passage_id in one.alternatives), None)
        if shown is None:
            raise NotFoundError(f"Passage {passage_id} is no alternative on this branch.")
        if shown.id != passage_id:
            head_id = passage_id
            newest_child = "SELECT max(id) FROM passages WHERE parent_id = ?"
            while child_id := self._db.value(newest_child, head_id):
                head_id = child_id
            # One last passage for another is like a retry. Anything more is a step to be undone.
            self._move(head_id, replacing_head=shown is self.path[-1] and head_id == passage_id)

    def edit(
        self, passage_id: int, text: str, revision: int | None = None, *, joined: bool = False
    ) -> None:
        """`revision` is the one that the writer started from, if they know it.

        A `joined` edit is one step of undo with the change before it.
        """
        passage = next((one for one in self.path if one.id == passage_id), None)
        if passage is None:
            raise NotFoundError("This passage is not in the story as it now stands.")
        if text == passage.text:
            return
        if revision not in (None, passage.revision):
            raise ConflictError("This passage was changed elsewhere while you were editing it.")
        if passage.num == 0 and not text:
            raise ConflictError("The opening cannot be empty. Change it, or begin a new story.")
        revision_id = self._add_revision(passage_id, text)
        joined = joined and self.history.undoable is not None
        self._do(Operation("edit", passage.revision, revision_id, joined))

    def undo(self) -> None:
        if self.history.undoable is None:
            raise ConflictError("There is nothing to undo.")
        while operation := self.history.undoable:
            self.history.step(-1)
            self._apply(operation, operation.before_id)
            if not operation.joined:
                break

    def redo(self) -> None:
        if (operation := self.history.redoable) is None:
            raise ConflictError("There is nothing to redo.")
        while operation:
            self.history.step(+1)
            self._apply(operation, operation.after_id)
            following = self.history.redoable
            operation = following if following and following.joined else None

    def script_data(self, passage_id: int) -> str:
        """What scripts keep for this point of the story, as a JSON object."""
        stored = self._db.value(
            "SELECT data FROM passages JOIN script_data ON script_data.id = script_data_id"
            " WHERE passages.id = ?",
            passage_id,
        )
        return str(stored or "{}")

    def set_script_data(self, passage_id: int, data: str) -> None:
        if data != self.script_data(passage_id):
            data_id = self._db.run("INSERT INTO script_data (data) VALUES (?)", data)
            self._db.run("UPDATE passages SET script_data_id = ? WHERE id = ?", data_id, passage_id)

    def _add(
        self, num: int, author: Author, texts: Sequence[tuple[str, Origin | None]]
    ) -> list[int]:
        parent_id = self.path[num - 1].id if num else None
        data_id = self._db.value("SELECT script_data_id FROM passages WHERE id = ?", parent_id)
        ids = []
        for text, origin in texts:
            passage_id = self._db.run(
                "INSERT INTO passages (story_id, parent_id, num, author, origin, script_data_id)"
                " VALUES (?, ?, ?, ?, ?, ?)",
                *(self._story_id, parent_id, num, author, origin and json.dumps(origin), data_id),
            )
            self._show_revision(self._add_revision(passage_id, text))
            ids.append(passage_id)
        if parent_id is None:
            # The prompt is not in the log, so undo never takes it away.
            self._set_head(ids[0])
        else:
            self._move(ids[0], replacing_head=num < len(self.path))
        return ids

    def _move(self, head_id: int, *, replacing_head: bool) -> None:
        from_id = self.path[-1].id
        if replacing_head and self.history.retract(self.path[-2].id, from_id):
            from_id = self.path[-2].id
        self._do(Operation("move", from_id, head_id))

    def _do(self, operation: Operation) -> None:
        self.history.record(operation)
        self._apply(operation, operation.after_id)

    def _apply(self, operation: Operation, target_id: int) -> None:
        if operation.kind == "move":
            self._set_head(target_id)
        else:
            passage, _ = self._load(self._show_revision(target_id))
            self.path = (*self.path[: passage.num], passage, *self.path[passage.num + 1 :])

    def _add_revision(self, passage_id: int, text: str) -> int:
        sql = "INSERT INTO revisions (passage_id, text, created_at) VALUES (?, ?, ?)"
        return self._db.run(sql, passage_id, text, time.time())

    def _show_revision(self, revision_id: int) -> int:
        """Returns the id of its passage."""
        passage_id = self._db.value("SELECT passage_id FROM revisions WHERE id = ?", revision_id)
        self._db.run("UPDATE passages SET revision_id = ? WHERE id = ?", revision_id, passage_id)
        return int(passage_id)

    def _set_head(self, head_id: int) -> None:
        self._db.run("UPDATE stories SET head_id = ? WHERE id = ?", head_id, self._story_id)
        self._follow(head_id)

    def _follow(self, passage_id: int | None) -> None:
        """Make `path` end at this passage, reading only as far back as the branches differ."""
        shared: tuple[Passage, ...] = ()
        newest_first: list[Passage] = []
        while passage_id is not None:
            passage, passage_id = self._load(passage_id)
            newest_first.append(passage)
            if 0 < passage.num <= len(self.path) and self.path[passage.num - 1].id == passage_id:
                shared = self.path[: passage.num]
                break
        self.path = (*shared, *reversed(newest_first))

    def _load(self, passage_id: int) -> tuple[Passage, int | None]:
        """The passage, and the id of its parent."""
        [(parent_id, num, author, revision_id, text)] = self._db.rows(
            "SELECT parent_id, num, author, revision_id, text FROM passages"
            " JOIN revisions ON revisions.id = revision_id WHERE passages.id = ?",
            passage_id,
        )
        siblings = self._db.rows(
            "SELECT id FROM passages WHERE parent_id IS ? AND story_id = ? ORDER BY id",
            parent_id,
            self._story_id,
        )
        alternatives = tuple(sibling_id for (sibling_id,) in siblings)
        return Passage(passage_id, num, author, revision_id, text, alternatives), parent_id
