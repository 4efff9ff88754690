"""The server's end of a script's process: calls, deadlines, and the kill that enforces them."""

import multiprocessing
import time
from collections.abc import Callable
from dataclasses import dataclass
from threading import Event
from typing import Any

import numpy as np

from talewright.bridge import worker
from talewright.modeling.gen_state import MAX_SEQUENCES

ABORT_CHECK_SECONDS = 0.05

Answer = Callable[[str, list[Any]], object]

# A fork would copy the model and the locks of every thread into the child.
_spawn = multiprocessing.get_context("spawn")


@dataclass(frozen=True)
class Limits:
    genmod_seconds: float = 5
    hook_seconds: float = 30
    """For loading, inmod and outmod."""
    abort_seconds: float = 1
    """What a hook has left once the writer has pressed Stop."""
    memory_bytes: int = 256 << 20


class ScriptError(Exception):
    """The script cannot go on."""


class ScriptInterruptedError(ScriptError):
    """An abort cut the script off. It may be sound, and only slow."""


class RequestError(Exception):
    """The script misused the API. This becomes a Lua error, which it may catch."""


class ScriptProcess:
    def __init__(self, logits_width: int, limits: Limits) -> None:
        memory = _spawn.RawArray("f", MAX_SEQUENCES * logits_width)
        self.logits = np.ctypeslib.as_array(memory).reshape(MAX_SEQUENCES, logits_width)
        """Memory that the child can see too."""
        self._limits = limits
        self._connection, childs_end = _spawn.Pipe()
        self._process = _spawn.Process(
            target=worker.serve,
            args=(childs_end, memory, logits_width, limits.memory_bytes),
            daemon=True,
        )
        self._process.start()
        childs_end.close()

    def call(
        self, command: str, arguments: list[object], answer: Answer, abort: Event
    ) -> dict[bytes, Any]:
        """Run a command in the child, while `answer` serves the script's requests."""
        seconds = self._limits.genmod_seconds if command == "genmod" else self._limits.hook_seconds
        deadline = _Deadline(command, seconds, abort, self._limits.abort_seconds)
        try:
            self._connection.send((command.encode(), *arguments))
            while True:
                deadline.check()
                if not self._connection.poll(ABORT_CHECK_SECONDS):
                    continue
                kind, content = self._connection.recv()
                if kind == "done":
                    return dict(content)
                if kind == "failed":
                    raise ScriptError(content[:2000].decode(errors="replace"))
                try:
                    self._connection.send((True, answer(kind, content)))
                except RequestError as error:
                    self._connection.send((False, str(error).encode()))
        except (EOFError, OSError):
            raise ScriptError("its process ended unexpectedly") from None

    def kill(self) -> None:
        self._process.kill()
        self._process.join()
        self._connection.close()


class _Deadline:
    def __init__(self, command: str, seconds: float, abort: Event, abort_seconds: float) -> None:
        self._overrun = f"{command} ran for more than {seconds:g} s"
        self._at = time.monotonic() + seconds
        self._abort = abort
        self._abort_seconds = abort_seconds
        self._aborted_at: float | None = None

    def check(self) -> None:
        now = time.monotonic()
        if now > self._at:
            raise ScriptError(self._overrun)
        if self._abort.is_set():
            self._aborted_at = self._aborted_at or now
            if now > self._aborted_at + self._abort_seconds:
                raise ScriptInterruptedError
