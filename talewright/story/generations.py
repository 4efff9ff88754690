"""What the model read and wrote for a reply: enough to show it, replay it, and plan on from it."""

import zlib
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

from pydantic import BaseModel

from talewright.story.database import Database
from talewright.story.plan import Plan
from talewright.story.tree import Passage

# After this many passages without a record, nothing of the old context would still be of use.
MAX_PASSAGES_BACK = 50


class Candidate(BaseModel):
    """The named tuples of a plan are stored as arrays, so their fields can only be added to."""

    plan: Plan
    """The last, if lore or a script had the context built again."""
    contexts: list[tuple[int, int, list[int]]]
    """Each time that it changed: after how many tokens, how much was kept, and what followed."""
    tokens: list[int]

    def context_at(self, written_tokens: int) -> list[int]:
        context: list[int] = []
        for _, kept, added in takewhile(lambda one: one[0] <= written_tokens, self.contexts):
            context = context[:kept] + added
        return context

    @property
    def all_tokens(self) -> list[int]:
        return self.context_at(len(self.tokens)) + self.tokens


class Generation(BaseModel):
    model: str
    lead_token: int | None = None
    """The last token of the story, if it was taken back to be written again."""
    candidates: list[Candidate]


class Record(NamedTuple):
    """Of one passage."""

    generation: Generation
    sequence: int

    @property
    def candidate(self) -> Candidate:
        return self.generation.candidates[self.sequence]


def store_generation(database: Database, generation: Generation, ids: Iterable[int]) -> None:
    packed = zlib.compress(generation.model_dump_json().encode(), level=1)
    generation_id = database.run("INSERT INTO generations (record) VALUES (?)", packed)
    for id_ in ids:
        database.run("UPDATE passages SET generation_id = ? WHERE id = ?", generation_id, id_)


def record_of(database: Database, passage_id: int) -> Record | None:
    rows = database.rows(
        "SELECT record, coalesce(json_extract(origin, '$.sequence'), 0) FROM passages"
        " JOIN generations ON generations.id = generation_id WHERE passages.id = ?",
        passage_id,
    )
    for packed, sequence in rows:
        return Record(Generation.model_validate_json(zlib.decompress(packed)), sequence)
    return None


def latest_record(database: Database, path: Sequence[Passage]) -> Record | None:
    replies = (one for one in reversed(path[-MAX_PASSAGES_BACK:]) if one.author == "model")
    return next(filter(None, (record_of(database, reply.id) for reply in replies)), None)
