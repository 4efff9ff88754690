"""A userscript: its file, and the process that runs it."""

import codecs
import re
from pathlib import Path
from threading import Event
from typing import NamedTuple

from talewright.bridge.process import Answer, Limits, ScriptError, ScriptProcess

MAX_SOURCE_BYTES = 10 << 20

_HEADER = re.compile(r"--\[\[(?P<block>.*?)\]\]|--(?P<line>[^\n]*)", re.DOTALL)


class Header(NamedTuple):
    title: str
    description: str


def read_source(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            source = file.read(MAX_SOURCE_BYTES + 1)
    except OSError as error:
        raise ScriptError(f"it could not be read ({error.strerror})") from error
    if len(source) > MAX_SOURCE_BYTES:
        raise ScriptError(f"it is larger than {MAX_SOURCE_BYTES >> 20} MB")
    if source.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise ScriptError("it was saved as UTF-16, and Lua reads UTF-8")
    return source.removeprefix(codecs.BOM_UTF8)


def read_header(path: Path) -> Header:
    """The comment on line 1 is the title, and those directly below it are the description."""
    try:
        source = read_source(path)[:10_000].decode(errors="replace").replace("\r\n", "\n")
    except ScriptError:
        source = ""
    lines: list[str] = []
    offset = 0
    while comment := _HEADER.match(source, offset):
        lines += [
            line.strip("- \t") for line in (comment["block"] or comment["line"] or "").split("\n")
        ]
        offset = comment.end() + 1
    title, *description = lines or [""]
    return Header(title or path.name, " ".join(filter(None, description)))


class Script:
    """Its Lua variables last for as long as its process does."""

    def __init__(self, path: Path, limits: Limits) -> None:
        self.path = path
        self.hooks: frozenset[str] = frozenset()
        """The hooks that it defines. Empty while it is not running."""
        self.error: str | None = None
        """Why it was disabled."""
        self._limits = limits
        self._process: ScriptProcess | None = None

    @property
    def awaits_start(self) -> bool:
        return self._process is None and self.error is None

    @property
    def process(self) -> ScriptProcess:
        assert self._process, "The script has not been started."
        return self._process

    def start(self, logits_width: int, members: object, answer: Answer, abort: Event) -> None:
        """Run the top level of the file in a new process."""
        arguments = [members, self.path.name.encode(errors="replace"), read_source(self.path)]
        self._process = ScriptProcess(logits_width, self._limits)
        defined = self._process.call("load", arguments, answer, abort)
        self.hooks = frozenset(hook.decode() for hook, exists in defined.items() if exists)

    def stop(self) -> None:
        if self._process:
            self._process.kill()
        self._process, self.hooks = None, frozenset()
