"""Which keystrokes make one step of undo."""

import re
from os.path import commonprefix
from typing import NamedTuple, Self

PAUSE_SECONDS = 3.0

_ENDS_A_THOUGHT = re.compile(r"(?:[.!?…。！？][\"'”’」』)]*|\n) *\Z")


class Stroke(NamedTuple):
    """What was typed into a passage between two saves."""

    start: int
    removed_chars: int
    added: str
    at_seconds: float

    @classmethod
    def between(cls, old: str, new: str, at_seconds: float) -> Self:
        start = len(commonprefix([old, new]))  # noqa: RUF071 (these are no paths)
        kept_end = len(commonprefix([old[start:][::-1], new[start:][::-1]]))  # noqa: RUF071
        return cls(start, len(old) - kept_end - start, new[start : len(new) - kept_end], at_seconds)

    def goes_on_from(self, last: Self) -> bool:
        caret = last.start + len(last.added)
        # Beside the same letters, a change seems to lie a little after where it was made.
        slack = len(last.added) + last.removed_chars + len(self.added)
        return (
            self.at_seconds - last.at_seconds < PAUSE_SECONDS
            and bool(self.added) == bool(last.added)
            and self.start - slack <= caret <= self.start + self.removed_chars + slack
            and not _ENDS_A_THOUGHT.search(last.added[-20:])
        )
