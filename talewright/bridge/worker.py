"""The child process that holds one script. It imports Lua and little else, to start quickly.

The server sends a command, and answers the script's requests until `done` or `failed` comes back.
Strings cross as bytes, which is what they are to Lua.
"""

import os
import signal
from array import array
from importlib.resources import files
from multiprocessing import parent_process
from multiprocessing.connection import Connection
from threading import Thread
from typing import Any

from lupa import lua54

MAX_NESTING = 4
MAX_EXPORT_BYTES = 64 << 20


def serve(connection: Connection, shared_logits: Any, width: int, memory_bytes: int) -> None:
    # Ctrl-C and a closing terminal reach the whole group, while there is still an outmod to run.
    for number in signal.Signals:
        if number.name in ("SIGINT", "SIGHUP"):
            signal.signal(number, signal.SIG_IGN)
    Thread(target=_exit_with_parent, daemon=True).start()
    worker = _Worker(connection, shared_logits, width, memory_bytes)
    try:
        while True:
            connection.send(worker.obey(*connection.recv()))
    except (EOFError, OSError):
        # Closing the Lua state would run the script's finalisers, which might never return.
        os._exit(0)


def _exit_with_parent() -> None:
    """Lua runs without the GIL, so this works even while a script loops."""
    if parent := parent_process():
        parent.join()
    os._exit(0)


class _Worker:
    def __init__(
        self, connection: Connection, shared_logits: Any, width: int, memory_bytes: int
    ) -> None:
        self._connection = connection
        self._logits = memoryview(shared_logits).cast("B").cast("f")
        self._width = width
        self._memory_bytes = memory_bytes
        self._lua = lua54.LuaRuntime(
            encoding=None,
            register_eval=False,
            register_builtins=False,
            unpack_returned_tuples=True,
            attribute_filter=_refuse_attribute,
            max_memory=memory_bytes,
        )
        preload = self._lua.eval("package.preload")
        for module in ("sandbox", "logits", "kobold", "runner"):
            source = files("talewright.bridge").joinpath("lua", f"{module}.lua").read_bytes()
            preload[module.encode()] = self._lua.compile(source, name="=talewright")
        start = self._lua.eval("(require 'runner')")
        self._commands = start(self._request, self._read_row)

    def obey(self, command: bytes, *arguments: object) -> tuple[str, object]:
        try:
            succeeded, result = self._commands[command](*map(self._to_lua, arguments))
            if succeeded:
                self._write_logits(result[b"logits"] or {})
                result[b"logits"] = None
                return "done", _Export().copy(result)
        except (lua54.LuaMemoryError, MemoryError):
            result = b"not enough memory"
        except (lua54.LuaError, ValueError) as error:
            result = str(error).encode()
        if result.endswith(b"not enough memory"):
            result = b"it used more than its %d MB of memory" % (self._memory_bytes >> 20)
        return "failed", result

    def _request(self, name: bytes, *arguments: object) -> tuple[bool, object]:
        """Ask the server. Lua gets (true, answer) or (false, message), never a Python object."""
        try:
            self._connection.send((name.decode(), list(map(_Export().copy, arguments))))
        except ValueError as error:
            return False, str(error).encode()
        succeeded, answer = self._connection.recv()
        return succeeded, self._to_lua(answer)

    def _read_row(self, row: int) -> bytes:
        return self._logits[(row - 1) * self._width : row * self._width].tobytes()

    def _write_logits(self, cells_by_row: Any) -> None:
        for row, cells in cells_by_row.items():
            before_row = (row - 1) * self._width - 1
            # An array rounds what is too large for a float to infinity, where a memoryview raises.
            for column, value in zip(cells.keys(), array("f", cells.values()), strict=True):
                self._logits[before_row + column] = value

    def _to_lua(self, value: object) -> object:
        is_table = isinstance(value, list | dict)
        return self._lua.table_from(value, recursive=True) if is_table else value


class _Export:
    """Copies plain values out of Lua. A table with the keys 1 to n becomes a list."""

    def __init__(self) -> None:
        # One string or table can stand in a table many times, and would be copied for each.
        self._bytes_left = MAX_EXPORT_BYTES

    def copy(self, value: Any, depth: int = 0) -> object:
        self._bytes_left -= 32 + (len(value) if isinstance(value, bytes) else 0)
        if self._bytes_left < 0 or depth > MAX_NESTING:
            raise ValueError("this value is too large, or nested too deeply")
        kind = lua54.lua_type(value)
        if kind is None:
            return value
        if kind != "table":
            raise ValueError(f"a {kind} cannot be used here")
        items = {}
        for key, item in value.items():
            if lua54.lua_type(key):
                raise ValueError("this table may only have numbers and strings as its keys")
            items[self.copy(key)] = self.copy(item, depth + 1)
        indexes = range(1, len(items) + 1)
        return [items[index] for index in indexes] if items.keys() == set(indexes) else items


def _refuse_attribute(*_: object) -> str:
    raise AttributeError("Python objects are closed to Lua.")
