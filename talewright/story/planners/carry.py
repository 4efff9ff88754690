"""How a layout names its entries, so that it still means them in the next turn."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from talewright.story.lore import Lorebook
from talewright.story.plan import Layout


def fingerprints(book: Lorebook, uids: Iterable[int]) -> Mapping[int, int]:
    return {uid: book.fingerprint(uid) for uid in uids}


def carried_over(layout: Layout, book: Lorebook) -> Layout:
    """Without the entries that have changed since. In a copy of the story, they have other uids."""
    now: dict[int, int] = {}
    for uid, seen in layout.fingerprints.items():
        is_same = uid in book.entries and book.fingerprint(uid) == seen
        if (found := uid if is_same else book.uids_by_fingerprint.get(seen)) is not None:
            now[uid] = found
    return replace(
        layout,
        lore=tuple(one._replace(uid=now[one.uid]) for one in layout.lore if one.uid in now),
        timers={now[uid]: since for uid, since in layout.timers.items() if uid in now},
    )
