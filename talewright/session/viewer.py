"""What the model has read, or would read next, as data to show. None of it waits for the engine."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from talewright.session.authorship import can_read
from talewright.session.past_lore import changed_since, with_present_uids
from talewright.session.records import find_record, last_reply
from talewright.session.table import Table
from talewright.session.tokens import ReadToken, merged, read_inserted_tokens, read_tokens
from talewright.story.generations import Record, latest_record, record_of
from talewright.story.key_matches import match_length
from talewright.story.plan import Firing, Plan

# Each is compared with the whole passage, which may be a chapter.
MAX_COLOURED_CARET_REPLIES = 30


class ContextViewer:
    def __init__(self, table: Table) -> None:
        self._table, self._desk, self._loader = table, table.desk, table.loader

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        # Not `count`, which would remember every state of a long memory.
        encode = self._loader.require().model.tokenizer.encode_pieces
        return [sum(map(len, encode(text))) for text in texts]

    def of_reply(self, passage_id: int | None, revision: int | None = None) -> dict[str, Any]:
        """Without a passage, it is the last reply."""
        with self._desk.lock:
            work, loaded = self._desk.work, self._loader.loaded
            if passage_id is None:
                passage_id, revision = last_reply(work)
            record = find_record(self._desk, passage_id, revision)
        tokens, text = record.candidate.context, None
        if loaded and can_read(loaded.model, record.generation):
            lead = record.generation.lead_token
            text = loaded.model.tokenizer.decode(tokens if lead is None else [*tokens, lead])
        return {
            **record.origin,
            **_describe(with_present_uids(record, work.story.lore)),
            "prompt_tokens": len(tokens),
            "text": text,
            "changed_entries": changed_since(record, work.story.lore),
        }

    def tokens_of_reply(self, passage_id: int, revision: int | None = None) -> list[ReadToken]:
        """With their offsets in that revision, or else in the text as it stands."""
        with self._desk.lock:
            work, first = self._desk.work, find_record(self._desk, passage_id, revision)
            text_of, replies = work.story.passages.text_of, work.caret_replies
            text, own = text_of(passage_id, revision), record_of(work.database, passage_id)
            asked = [one for one in replies.of_passage(passage_id) if one.revision == revision]
            inside = [
                (record, text_of(passage_id, one.revision), one.position)
                for one in islice(asked or replies.kept(passage_id), MAX_COLOURED_CARET_REPLIES)
                if (record := record_of(work.database, one.revision, "revisions"))
            ]
        inserted = [
            read_inserted_tokens(record, written, at.offset, at.offset + at.length, text)
            for record, written, at in inside
        ]
        return merged([*inserted, read_tokens(own or first, text) if own or not inside else []])

    def of_next_turn(self, story_id: int | None = None, kind: str | None = None) -> dict[str, Any]:
        work = self._desk.work_on(story_id)
        with self._desk.lock:
            latest = latest_record(work.database, work.story.passages.path)
        contexts = self._table.next_contexts(work, kind=kind)
        scene, context = contexts.scene, contexts.build(frozenset())
        lead = [context.lead.token] if context.lead else []
        return {
            **_describe(context.plan),
            "prompt_tokens": len(context.tokens),
            "text": scene.tokenizer.decode(context.tokens + lead),
            "window": scene.window(work.settings),
            "max_length": work.settings.max_length,
            "keys": list(_keys_in_text(context.activation.fired, scene.chunks)),
            "warnings": context.plan.warnings,
            "last_turn": _cache_use(latest) if latest else None,
        }


def _cache_use(record: Record) -> dict[str, int] | None:
    if (evaluated := record.origin.get("evaluated_tokens")) is None:
        return None
    return {"prompt_tokens": len(record.candidate.context), "evaluated_tokens": evaluated}


def _describe(plan: Plan) -> dict[str, Any]:
    tokens_by_source = Counter[str]()
    for span in plan.spans:
        tokens_by_source[span.source] += span.tokens
    story_places = (span.place for span in plan.spans if span.source == "story" and span.place)
    return {
        "spans": [
            {**span._asdict(), "place": span.place and span.place._asdict()} for span in plan.spans
        ],
        "omissions": [omission._asdict() for omission in plan.omissions],
        "tokens_by_source": dict(+tokens_by_source),
        "begins": next((place._asdict() for place in story_places), None),
    }


def _keys_in_text(fired: Sequence[Firing], chunks: Sequence[str]) -> Iterator[dict[str, Any]]:
    for uid, cause, key, place in fired:
        if cause == "key" and key and place:
            length = match_length(key, chunks[place.num], place.offset)
            yield {"uid": uid, "key": key, **place._asdict(), "length": length}
