"""The layout that changes as little of the previous plan as it can, so the model's cache holds.

Lore stands where it fired, the note moves in steps, and old text leaves in blocks. When the note
moves and when text leaves is decided from the story as it was before the submission. So both can be
read ahead while the writer types, whatever they go on to type.
"""

import zlib
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

from talewright.story.lore import Entry
from talewright.story.plan import Firing, Layout, Place, Placement, Plan
from talewright.story.planners.brief import Brief
from talewright.story.planners.draft import Draft, Insert

# Shares of the room that the story and its lore have between them.
FULL = 0.95
"""Past this a block leaves. The rest is for the submission, and for lore that the reply fires."""
KEPT = 0.72
"""What is left then. Less would mean fewer cold reads, and a shorter memory."""
KEPT_SLACK = 0.02
SPARSE = 0.55
"""Below this, as after a long deletion, older text comes back."""

NOTE_SLACK_PASSAGES = 3


def plan_stable(brief: Brief, previous: Layout, settled_chunks: int) -> Plan:
    """`settled_chunks` counts those before the submission."""
    return _Stable(brief, previous, settled_chunks).plan()


def fingerprint(entry: Entry) -> int:
    """Of what the model reads of it, and of what made it fire."""
    return zlib.crc32(entry.model_dump_json(exclude={"comment", "folder", "order"}).encode())


class _Stable:
    def __init__(self, brief: Brief, previous: Layout, settled_chunks: int) -> None:
        self._brief = brief
        self._previous = previous
        self._draft = draft = Draft(brief, lore_within_story=True)
        self._tail = draft.tail
        self._settled = max(0, draft.tail.offset(Place(settled_chunks, 0)))
        entries = brief.book.entries
        self._firing = {
            firing.uid: (firing, span)
            for firing, span in draft.fired
            if entries[firing.uid].depth is None
        }

    def plan(self) -> Plan:
        tail, previous = self._tail, self._previous
        old_start = max(0, tail.offset(previous.start)) if previous.start else 0
        standing = self._standing_lore(old_start)
        start = self._start(old_start, standing)
        lore = {uid: insert for uid, insert in standing.items() if insert.offset >= start}
        for uid, (firing, span) in self._firing.items():
            lore.setdefault(uid, Insert(max(start, self._spot(firing)), span))
        note = Insert(self._note_offset(start, may_stay=start == old_start), self._draft.note)

        entries = self._brief.book.entries
        layout = Layout(
            tail.place(start),
            tail.place(note.offset) if note.span.text else None,
            tuple(
                Placement(uid, tail.place(offset), span.key, fingerprint(entries[uid]))
                for uid, (offset, span) in lore.items()
            ),
            self._brief.activation.timers,
        )
        return self._draft.finish(start, [note, *lore.values(), *self._draft.by_depth()], layout)

    def _standing_lore(self, start: int) -> dict[int, Insert]:
        """The entries of the previous plan that stay, unless their text leaves."""
        tail, entries = self._tail, self._brief.book.entries
        standing: dict[int, Insert] = {}
        for uid, place, key, seen in self._previous.lore:
            offset = tail.offset(place)
            if (
                uid in entries
                and fingerprint(entries[uid]) == seen
                and 0 <= offset < len(tail.text)
            ):
                firing = self._firing.get(uid)
                span = firing[1] if firing else self._draft.paragraph(uid, "earlier", key)
                standing[uid] = Insert(max(start, tail.sentence_at(offset)), span)
        # Where the budget is short, the oldest go first.
        spare = self._draft.spare_lore_tokens
        for uid, (_, span) in sorted(standing.items(), key=lambda item: -item[1].offset):
            if uid not in self._firing and (spare := spare - span.tokens) < 0:
                del standing[uid]
        return standing

    def _start(self, start: int, standing: dict[int, Insert]) -> int:
        draft, end = self._draft, len(self._tail.text)
        # As if nothing fired, so that neither the submission nor the reply can move the start.
        room = draft.story_tokens + sum(span.tokens for _, span in draft.fired)
        lore = _tokens_by_offset(standing.values())
        settled = self._tokens(start, self._settled, lore, give_up_at=room)
        if not SPARSE * room <= settled <= FULL * room:
            refilled = self._refill(room, self._settled, lore)
            start = min(start, refilled) if settled < SPARSE * room else refilled

        # A long submission, or much new lore, may leave no choice.
        left = draft.story_tokens
        stale = _tokens_by_offset(one for uid, one in standing.items() if uid not in self._firing)
        for smaller_room, counted in ((room, lore), (left, stale)):
            if self._tokens(start, end, stale, give_up_at=left) > left:
                start = self._refill(smaller_room, end, counted)
        return start

    def _refill(self, room: int, end: int, lore: Counter[int]) -> int:
        slack = int(KEPT_SLACK * room)
        return self._draft.fill(max(1, int(KEPT * room) + slack), slack, end, lore)[0]

    def _tokens(self, start: int, end: int, lore: Counter[int], *, give_up_at: int) -> int:
        cuts = self._tail.cuts
        inside = cuts[bisect_right(cuts, start) : bisect_right(cuts, end - 1)]
        tokens = sum(count for offset, count in lore.items() if offset >= start)
        for first, last in reversed(list(pairwise([start, *inside, end] if start < end else []))):
            if (tokens := tokens + self._draft.tokens(first, last)) > give_up_at:
                break
        return tokens

    def _spot(self, firing: Firing) -> int:
        """Without a place of its own, it goes before the last words, which the model continues."""
        last_word = max(0, len(self._tail.text.rstrip()) - 1)
        offset = self._tail.offset(firing.place) if firing.place else last_word
        return self._tail.line_at(max(0, min(offset, last_word)))

    def _note_offset(self, start: int, *, may_stay: bool) -> int:
        tail, depth = self._tail, self._brief.settings.authors_note_depth
        nearest = max(start, tail.at_depth(depth, self._settled))
        if may_stay and self._previous.note:
            farthest = tail.at_depth(depth + NOTE_SLACK_PASSAGES, self._settled)
            old = max(start, tail.sentence_at(tail.offset(self._previous.note)))
            if farthest <= old <= nearest:
                return old
        return nearest


def _tokens_by_offset(inserts: Iterable[Insert]) -> Counter[int]:
    tokens: Counter[int] = Counter()
    for offset, span in inserts:
        tokens[offset] += span.tokens
    return tokens
