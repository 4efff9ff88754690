"""World info: entries, and which of them a text fires."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Set
from functools import cached_property
from typing import Annotated, Any, Self

import regex
from ahocorasick_rs import AhoCorasick
from pydantic import AfterValidator, Field

from talewright.validation import Phrase, RowId, Text, Validated

# A letter, digit or mark of a script whose words stand alone. Chinese, Japanese and the scripts
# of South-East Asia have no spaces, and Korean joins its particles to the word before.
_WORD_CHARACTER = regex.compile(
    r"[[\p{L}\p{N}\p{M}]--[\p{scx=Han}\p{Hiragana}\p{Katakana}\p{Hangul}ー"
    r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]]",
    regex.V1,
)

Keys = Annotated[
    list[Phrase],
    Field(max_length=1000),
    AfterValidator(lambda keys: [key.strip() for key in keys if key.strip()]),
]


class Entry(Validated):
    keys: Keys = []
    secondary_keys: Keys = []
    selective: bool = Field(default_factory=lambda fields: bool(fields.get("secondary_keys")))
    """If there are secondary keys, one of them must be in the text too."""
    content: Text = ""
    comment: Text = ""
    constant: bool = False
    folder: RowId | None = None

    def edited(self, changes: Mapping[str, Any]) -> Self:
        """Whoever gives secondary keys means them to count, unless they say otherwise."""
        implied = {"selective": True} if changes.get("secondary_keys") else {}
        return self.changed({**implied, **changes})


def fold(text: str) -> str:
    """The form in which keys and texts are compared."""
    folded = unicodedata.normalize("NFD", text).casefold().replace("’", "'")
    return unicodedata.normalize("NFC", folded)


class Lorebook:
    """An unchanging set of entries, and of folder names, by uid and in the writer's order."""

    def __init__(
        self, entries: Mapping[int, Entry] | None = None, folders: Mapping[int, str] | None = None
    ) -> None:
        self.entries: Mapping[int, Entry] = entries or {}
        self.folders: Mapping[int, str] = folders or {}

    @cached_property
    def constants(self) -> list[int]:
        return [uid for uid, entry in self.entries.items() if entry.constant]

    @cached_property
    def longest_key_chars(self) -> int:
        return max(map(len, self._keys), default=0)

    def find_keys(self, folded: str) -> Iterator[tuple[str, int]]:
        """Each key that stands in the text as a whole word, with where it ends."""
        for index, start, end in self._matcher.find_matches_as_indexes(folded, overlapping=True):
            if not (_inside_word(folded, start) or _inside_word(folded, end)):
                yield self._keys[index], end

    def fired_by(self, key_ends: Mapping[str, int]) -> dict[int, int]:
        """Given where each key was last found: the entries that fire, and where each last did."""
        fired: dict[int, int] = {}
        for key, end in sorted(key_ends.items(), key=lambda found: found[1]):
            for uid in self._uids_by_key[key]:
                entry = self.entries[uid]
                secondary = entry.secondary_keys if entry.selective else ()
                if not secondary or any(fold(other) in key_ends for other in secondary):
                    fired[uid] = end
        return fired

    @cached_property
    def _uids_by_key(self) -> dict[str, list[int]]:
        """Every key that matters, with the entries for which it is a primary one."""
        uids: dict[str, list[int]] = {}
        for uid, entry in self.entries.items():
            if not entry.constant:
                for key in entry.keys:
                    uids.setdefault(fold(key), []).append(uid)
                for key in entry.secondary_keys:
                    uids.setdefault(fold(key), [])
        return uids

    @cached_property
    def _keys(self) -> list[str]:
        return list(self._uids_by_key)

    @cached_property
    def _matcher(self) -> AhoCorasick:
        return AhoCorasick(self._keys)


class LoreWatch:
    """Follows text as the model writes it, for the entries that it adds to the story's own."""

    def __init__(self, book: Lorebook, preceding: str, known_keys: Iterable[str]) -> None:
        self.book = book
        # Decomposed accents make a key longer in the text than it is once folded.
        self._reach_chars = 4 * book.longest_key_chars + 1
        self._preceding = preceding[-self._reach_chars :]
        self._known = dict.fromkeys(known_keys, 0)
        self._fired_already = book.fired_by(self._known).keys()

    def fired(self, text: str, new_from: int) -> Set[int]:
        """The entries that `text` fires, if its part from `new_from` on completes any key."""
        start = max(0, len(self._preceding) + new_from - self._reach_chars)
        if not self._keys_in((self._preceding + text)[start:], len(text) - new_from):
            return set()
        written = self._keys_in(self._preceding + text, len(text))
        return self.book.fired_by(self._known | written).keys() - self._fired_already

    def _keys_in(self, text: str, new_chars: int) -> dict[str, int]:
        folded = fold(text)
        old_chars = len(fold(text[: len(text) - new_chars]))
        return {
            key: end
            for key, end in self.book.find_keys(folded)
            # A word at the very end may yet go on: `cat` into `catalogue`.
            if end >= old_chars and not (end == len(folded) and _WORD_CHARACTER.match(key[-1]))
        }


def _inside_word(text: str, offset: int) -> bool:
    return 0 < offset < len(text) and all(map(_WORD_CHARACTER.match, text[offset - 1 : offset + 1]))
