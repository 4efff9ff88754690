"""What scripts write during a turn, kept apart from the story until the turn is over."""

from collections.abc import Hashable, Mapping


class Overlay:
    def __init__(self, base: Mapping[str, str]) -> None:
        self._base = base
        # In order of writing, so that the latest wins.
        self._writes: dict[tuple[Hashable, str], str] = {}

    @property
    def values(self) -> dict[str, str]:
        return {**self._base, **{name: value for (_, name), value in self._writes.items()}}

    @property
    def changes(self) -> dict[str, str]:
        """Only what ends up different, so that a value put back overwrites nobody's edit."""
        return {name: value for name, value in self.values.items() if value != self._base[name]}

    def write(self, writer: Hashable, values: Mapping[str, str]) -> None:
        for name, value in values.items():
            self._writes.pop((writer, name), None)
            self._writes[writer, name] = value

    def discard(self, writer: Hashable) -> bool:
        """Take back all that this writer wrote. Says whether there was anything."""
        before = self._writes
        self._writes = {key: value for key, value in before.items() if key[0] is not writer}
        return len(self._writes) < len(before)
