"""What scripts write during a turn, kept apart from the story until the turn is over."""

from collections import Counter
from collections.abc import Hashable
from typing import Generic, TypeVar

from talewright.bridge.errors import ScriptError

MAX_WRITTEN_CHARS = 32 << 20

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class Overlay(Generic[Key, Value]):
    def __init__(self) -> None:
        self.values: dict[Key, Value] = {}
        """The latest that was written under each key."""
        # In order of writing, so that taking one writer's away uncovers the right one.
        self._writes: dict[tuple[Hashable, Key], Value] = {}
        self._chars: Counter[Hashable] = Counter()

    def write(self, writer: Hashable, key: Key, value: Value) -> None:
        chars = self._chars[writer] + _chars(value) - _chars(self._writes.get((writer, key)))
        if chars > MAX_WRITTEN_CHARS:
            raise ScriptError(f"it has written more than {MAX_WRITTEN_CHARS >> 20} MB in one turn")
        self._chars[writer] = chars
        self._writes.pop((writer, key), None)
        self._writes[writer, key] = self.values[key] = value

    def discard(self, writer: Hashable) -> bool:
        """Take back all that this writer wrote. Says whether there was anything."""
        before = self._writes
        self._writes = {key: value for key, value in before.items() if key[0] is not writer}
        self.values = {key: value for (_, key), value in self._writes.items()}
        return len(self._writes) < len(before)


def _chars(value: object) -> int:
    if isinstance(value, list):
        return sum(map(_chars, value))
    return len(value) if isinstance(value, str) else 0
