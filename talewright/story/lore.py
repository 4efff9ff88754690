"""World info: entries, and the book in which they are looked up by their keys."""

import zlib
from collections.abc import Iterable, Mapping, Set
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field

from talewright.story.keys import Key, KeyFinder, parse_keys
from talewright.validation import Phrase, RowId, Text, Validated

Keys = Annotated[
    list[Phrase],
    Field(max_length=1000),
    AfterValidator(lambda keys: [key.strip() for key in keys if key.strip()]),
]
ListedOrTypedKeys = Annotated[
    Keys, BeforeValidator(lambda keys: parse_keys(keys) if isinstance(keys, str) else keys)
]
Logic = Literal["any", "all", "not_any", "not_all"]
Depth = Annotated[int, Field(ge=0, le=1000)]
Passages = Annotated[int, Field(ge=0, le=1_000_000)]


class Entry(Validated):
    keys: ListedOrTypedKeys = []
    secondary_keys: ListedOrTypedKeys = []
    selective: bool = Field(default_factory=lambda fields: bool(fields.get("secondary_keys")))
    """Whether the secondary keys count."""
    secondary_logic: Logic = "any"
    """Which of them must be in the text too."""
    content: Text = ""
    comment: Text = ""
    constant: bool = False
    folder: RowId | None = None
    enabled: bool = True
    order: int = Field(100, gt=-(2**53), lt=2**53)
    """The higher claims the lore budget first."""
    scan_depth: Depth | None = None
    """In place of the story's `world_info_depth`."""
    case_sensitive: bool = False
    whole_words: bool = True
    probability: float = Field(100.0, ge=0, le=100)
    """In percent."""
    exclude_recursion: bool = False
    """No other entry's content fires it."""
    prevent_recursion: bool = False
    """Its content fires no other entry."""
    sticky: Passages = 0
    """How long it stays after it has fired."""
    cooldown: Passages = 0
    """How long after that it cannot fire."""
    depth: Depth | None = None
    """Places it this many passages from the end."""

    def edited(self, changes: Mapping[str, Any]) -> Self:
        """Whoever gives secondary keys means them to count, unless they say otherwise."""
        implied = {"selective": True} if changes.get("secondary_keys") else {}
        return self.changed({**implied, **changes})


class Trigger(NamedTuple):
    """The keys that count for an entry."""

    keys: list[Key]
    secondary: list[Key]
    logic: Logic

    @classmethod
    def of(cls, entry: Entry) -> Self:
        rules = entry.case_sensitive, entry.whole_words, entry.scan_depth
        secondary = entry.secondary_keys if entry.selective else []
        return cls(
            [Key(text, *rules) for text in entry.keys],
            [Key(text, *rules) for text in secondary],
            entry.secondary_logic,
        )

    def secondary_keys_allow(self, found: Set[Key]) -> bool:
        quantifier = all if self.logic in ("all", "not_all") else any
        holds = quantifier(key in found for key in self.secondary)
        return not self.secondary or holds != self.logic.startswith("not_")


class Lorebook:
    """An unchanging set of entries, and of folder names, by uid and in the writer's order."""

    def __init__(
        self, entries: Mapping[int, Entry] | None = None, folders: Mapping[int, str] | None = None
    ) -> None:
        self.entries: Mapping[int, Entry] = entries or {}
        self.folders: Mapping[int, str] = folders or {}

    def is_enabled(self, uid: int) -> bool:
        return uid in self.entries and self.entries[uid].enabled

    def fingerprint(self, uid: int) -> int:
        """Of what the model reads of an entry, and of what makes it fire."""
        fields = self.entries[uid].model_dump_json(exclude={"comment", "folder", "order"})
        return zlib.crc32(fields.encode())

    @cached_property
    def uids_by_fingerprint(self) -> dict[int, int]:
        return {self.fingerprint(uid): uid for uid in self.entries}

    @cached_property
    def longest_triggered_chars(self) -> int:
        return max((len(self.entries[uid].content) for uid in self.triggers), default=0)

    def matched_by(self, found: Set[Key]) -> list[int]:
        """The entries whose conditions on keys are met, in no particular order."""
        uids = {uid for key in found for uid in self._uids_by_primary_key.get(key, ())}
        return [uid for uid in uids if self.triggers[uid].secondary_keys_allow(found)]

    def users_of(self, keys: Iterable[Key]) -> set[int]:
        return {uid for key in keys for uid in self._uids_by_any_key[key]}

    @cached_property
    def positions(self) -> dict[int, int]:
        return {uid: position for position, uid in enumerate(self.entries)}

    @cached_property
    def constants(self) -> list[int]:
        return [uid for uid, entry in self.entries.items() if entry.enabled and entry.constant]

    @cached_property
    def triggers(self) -> dict[int, Trigger]:
        entries = self.entries.items()
        return {uid: Trigger.of(one) for uid, one in entries if one.enabled and not one.constant}

    @cached_property
    def finder(self) -> KeyFinder:
        return KeyFinder(self._uids_by_any_key)

    @cached_property
    def deepest_scan(self) -> int:
        return max((key.scan_depth or 0 for key in self._uids_by_any_key), default=0)

    @cached_property
    def interdependent_keys(self) -> set[Key]:
        """All those of the entries that have secondary ones."""
        triggers = self.triggers.values()
        return {key for one in triggers if one.secondary for key in one.keys + one.secondary}

    @cached_property
    def _uids_by_primary_key(self) -> dict[Key, list[int]]:
        return _by_key((uid, one.keys) for uid, one in self.triggers.items())

    @cached_property
    def _uids_by_any_key(self) -> dict[Key, list[int]]:
        return _by_key((uid, one.keys + one.secondary) for uid, one in self.triggers.items())


def _by_key(keys_by_uid: Iterable[tuple[int, list[Key]]]) -> dict[Key, list[int]]:
    uids: dict[Key, list[int]] = {}
    for uid, keys in keys_by_uid:
        for key in keys:
            uids.setdefault(key, []).append(uid)
    return uids
