"""A reply that is not in its story yet, and how it gets there without its turn."""

import time
from functools import partial

from pydantic import BaseModel, Field

from talewright.session.events import Caret
from talewright.story.database import Database
from talewright.story.tree import PassageTree

NAME = "Recovered reply"


class LooseReply(BaseModel):
    id: int = Field(default_factory=time.time_ns)
    story_id: int
    parent_id: int
    replaces: int | None
    at: Caret | None
    texts: list[str]

    def checkpoint(self, database: Database) -> None:
        database.run("REPLACE INTO checkpoints VALUES (?, ?)", self.id, self.model_dump_json())

    def drop_checkpoint(self, database: Database) -> None:
        database.run("DELETE FROM checkpoints WHERE id = ?", self.id)

    def store(self, passages: PassageTree) -> str:
        """Where the story has moved on, the reply is kept beside it. Returns where it went."""
        texts = [text for text in self.texts if text]
        if self.at:
            _, is_shown = insert_at(passages, self.at, texts)
            return "in its passage" if is_shown else "among the revisions of its passage"
        if passages.path[-1].id == (self.replaces or self.parent_id):
            passages.add_replies(texts, replacing_head=self.replaces is not None)
            return "at the end of its story"
        for text in texts:
            passages.mark(passages.add_reply_aside(self.parent_id, text), NAME)
        return f"on a branch named “{NAME}”"


def checkpointed(database: Database) -> list[LooseReply]:
    rows = database.rows("SELECT reply FROM checkpoints ORDER BY id")
    return [LooseReply.model_validate_json(reply) for (reply,) in rows]


def insert_at(passages: PassageTree, at: Caret, texts: list[str]) -> tuple[list[int], bool]:
    """Returns a revision for each text, and whether the first is shown.

    It is, unless the passage has changed since.
    """
    around = passages.text_of(at.id, at.revision)
    wholes = [around[: at.offset] + text + around[at.offset :] for text in texts]
    aside = partial(passages.add_revision_aside, at.id, by="model", base=at.revision)
    shown = passages.shown(at.id)
    if shown is None or shown.revision != at.revision:
        return list(map(aside, wholes)), False
    passages.edit(at.id, wholes[0], by="model")
    return [passages.path[shown.num].revision, *map(aside, wholes[1:])], True
