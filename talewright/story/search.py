"""Finds a phrase in the titles and passages of every story.

It reads them all. An index of words would miss Chinese, and one of trigrams any word of two
characters, and either would make every turn write more.
"""

import sqlite3
import unicodedata
from bisect import bisect_left
from dataclasses import dataclass
from pathlib import Path

from talewright.story.database import reading

MAX_SNIPPETS = 5
MARGIN_CHARS = 40


@dataclass(frozen=True)
class Snippet:
    passage: int
    text: str


@dataclass(frozen=True)
class Found:
    id: int
    title: str
    is_trashed: bool
    matches: int
    """How many passages hold the phrase, on any branch."""
    snippets: list[Snippet]


def search(path: Path, query: str) -> list[Found]:
    """The stories that hold the phrase, those changed last first."""
    if not (phrase := _fold(query.strip())):
        return []
    results = []
    with reading(path) as connection:
        stories = "SELECT id, title, is_trashed FROM stories ORDER BY changed_at DESC, id DESC"
        for story_id, title, is_trashed in connection.execute(stories).fetchall():
            hits = _passages_with(connection, story_id, phrase)
            if hits or phrase in _fold(title):
                snippets = [
                    Snippet(id_, _around(phrase, text)) for id_, text in hits[:MAX_SNIPPETS]
                ]
                results.append(Found(story_id, title, bool(is_trashed), len(hits), snippets))
    return results


def _passages_with(
    connection: sqlite3.Connection, story_id: int, phrase: str
) -> list[tuple[int, str]]:
    passages = connection.execute(
        "SELECT passages.id, text FROM passages JOIN revisions ON revisions.id = revision_id"
        " WHERE story_id = ? ORDER BY passages.id",
        (story_id,),
    )
    return [(passage_id, text) for passage_id, text in passages if phrase in _fold(text)]


def _around(phrase: str, text: str) -> str:
    def unfolded(offset: int) -> int:
        """Folding can change a text's length, as `ß` becomes `ss`."""
        return bisect_left(range(len(text)), offset, key=lambda end: len(_fold(text[:end])))

    found = _fold(text).index(phrase)
    start = max(0, unfolded(found) - MARGIN_CHARS)
    end = unfolded(found + len(phrase)) + MARGIN_CHARS
    return ("…" if start else "") + text[start:end].strip() + ("…" if end < len(text) else "")


def _fold(text: str) -> str:
    return unicodedata.normalize("NFC", text.casefold()).replace("’", "'").replace("\n", " ")
