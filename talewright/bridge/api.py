"""The server's side of the `kobold` table: the answers to one call of one hook."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from talewright.bridge.process import RequestError, ScriptError
from talewright.modeling.tokenizer import Tokenizer
from talewright.validation import MAX_TEXT_CHARS

log = logging.getLogger(__name__)

MAX_LOG_LINES = 200
MAX_LOG_CHARS = 2000

SETTING_OF_MEMBER = {
    "memory": "memory",
    "authorsnote": "authors_note",
    "authorsnotetemplate": "authors_note_template",
}


@dataclass
class HookCall:
    """Collects the hook's writes, which count only if it returns."""

    file_name: str
    hook: str
    tokenizer: Tokenizer
    values: Mapping[str, str]
    story_is_empty: bool
    writes: dict[str, str] = field(default_factory=dict)
    halted: bool = False
    _logged_lines: int = 0

    def answer(self, request: str, arguments: list[Any]) -> object:
        return getattr(self, f"_answer_{request}")(*arguments)

    def _answer_get(self, member: bytes) -> bytes:
        name = member.decode()
        return self.writes.get(name, self.values[name]).encode()

    def _answer_set(self, member: bytes, value: object) -> None:
        name = member.decode()
        text = as_text(value, f"kobold.{name}", RequestError)
        if name == "submission" and self.hook != "inmod":
            raise RequestError("kobold.submission can only be set in inmod")
        if name == "submission" and self.story_is_empty and not text.strip(" "):
            raise RequestError("kobold.submission cannot be empty while the story is")
        self.writes[name] = text

    def _answer_halt(self) -> None:
        self.halted = True

    def _answer_encode(self, text: object) -> list[int]:
        return self.tokenizer.encode(as_text(text, "the argument of kobold.encode", RequestError))

    def _answer_decode(self, tokens: object) -> bytes:
        ids = _whole_numbers(tokens if isinstance(tokens, list) else [tokens])
        if ids is None:
            raise RequestError("kobold.decode takes a token id, or an array of them")
        return self.tokenizer.decode(one for one in ids if 0 <= one < self.tokenizer.size).encode()

    def _answer_log(self, text: bytes, is_warning: bool) -> None:
        self._logged_lines += 1
        if self._logged_lines <= MAX_LOG_LINES:
            line = text[:MAX_LOG_CHARS].decode(errors="replace")
            log.log(logging.WARNING if is_warning else logging.INFO, "%s: %s", self.file_name, line)
        elif self._logged_lines == MAX_LOG_LINES + 1:
            log.warning(
                "%s: the rest of what this %s prints is left out", self.file_name, self.hook
            )


def as_text(value: object, what: str, error: type[Exception] = ScriptError) -> str:
    if not isinstance(value, bytes):
        raise error(f"{what} must be a string")
    if len(text := value.decode(errors="replace")) > MAX_TEXT_CHARS:
        raise error(f"{what} must be at most {MAX_TEXT_CHARS:,} characters long")
    return text


def checked_outputs(outputs: object, count: int) -> list[str]:
    if not isinstance(outputs, list) or len(outputs) != count:
        raise ScriptError(f"kobold.outputs must stay an array of {count}")
    return [as_text(text, f"kobold.outputs[{row}]") for row, text in enumerate(outputs, start=1)]


def checked_generated(rows: object, before: list[list[int]], size: int) -> list[list[int]]:
    if rows == before:
        return before
    if not isinstance(rows, list) or len(rows) != len(before):
        raise ScriptError(f"kobold.generated must stay an array of {len(before)}")
    checked = []
    for number, (row, old) in enumerate(zip(rows, before, strict=True), start=1):
        ids = _whole_numbers(row) if isinstance(row, list) and len(row) == len(old) else None
        if ids is None or not all(0 <= one < size for one in ids):
            raise ScriptError(
                f"kobold.generated[{number}] must stay {len(old)} token ids from 0 to {size - 1}"
            )
        checked.append(ids)
    return checked


def _whole_numbers(values: list[Any]) -> list[int] | None:
    whole = all(type(one) is int or (type(one) is float and one.is_integer()) for one in values)
    return [int(one) for one in values] if whole else None
