"""A server in a process of its own, and a client that plays on it as the page does."""

import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from queue import SimpleQueue
from random import Random
from typing import Any

import psutil
import socketio

from benchmarks import prose

WINDOW_TOKENS = 2048
REPLY_TOKENS = 40
PATIENCE_SECONDS = 600
IDLE_CPU_PERCENT = 10
IDLE_SECONDS = 0.2
IDLE_SAMPLES = 3
"""In a row. A server that waits for the disk or for a core looks idle for a moment too."""


@dataclass(frozen=True)
class Reply:
    token_seconds: list[float]
    """When each `token` event came, counted from the command."""
    prompt_tokens: int
    evaluated_tokens: int
    text: str

    @property
    def wait(self) -> float:
        return self.token_seconds[0]

    @property
    def longest_gap(self) -> float:
        return max(later - earlier for earlier, later in pairwise(self.token_seconds))


class Player:
    def __init__(self, url: str, pid: int) -> None:
        self.url = url
        self.server = psutil.Process(pid)
        self.passages: list[dict[str, Any]] = []
        self._events: SimpleQueue[tuple[str, Any, float]] = SimpleQueue()
        self._socket = socketio.Client(reconnection=False)
        # The client's own threads would hand the events over in any order.
        engine = self._socket.eio
        trigger = engine._trigger_event
        engine._trigger_event = lambda *arguments, **_: trigger(*arguments, run_async=False)
        self._socket.on("*", self._hear)
        self._socket.connect(url, transports="websocket", wait_timeout=PATIENCE_SECONDS)

    def close(self) -> None:
        self._socket.disconnect()

    def call(self, command: str, **payload: object) -> Any:
        answer = self._socket.call(command, payload, timeout=PATIENCE_SECONDS)
        if not answer["ok"]:
            raise RuntimeError(f"`{command}` was refused: {answer['error']}")
        return answer

    def configure(self, **values: object) -> None:
        self.call("change_settings", values=values)

    def wait_for_model(self) -> None:
        model = self._next("state")[1]["model"]
        while model["status"] == "loading":
            model = self._next("model")[1]
        if model["status"] != "ready":
            raise RuntimeError(model["message"])

    def begin_story(self, **settings: object) -> None:
        """Open one that overflows the window, and have the model read it."""
        random = Random(0)
        self.call("new_story", title="Benchmark")
        self.configure(max_length=0, read_ahead=False, authors_note=prose.AUTHORS_NOTE)
        for _ in range(WINDOW_TOKENS // 30):
            self.write("submit", text=prose.passage(random, words=30))
        # Untrimmed, each reply moves the window on by its whole length.
        self.configure(max_length=REPLY_TOKENS, frmttriminc=False, **settings)
        self.write("submit", text=prose.sentence(random), cut_short=True)

    def write(self, command: str, *, cut_short: bool = False, **payload: object) -> Reply:
        """Play one turn. `cut_short` stops it at its first token."""
        start, seconds = time.perf_counter(), list[float]()
        self.call(command, **payload)
        while (event := self._next("token", "done"))[0] == "token":
            seconds.append(event[2] - start)
            if cut_short and len(seconds) == 1:
                self.call("abort")
        done = event[1]
        if done["error"]:
            raise RuntimeError(done["error"])
        text = "".join(sequence["text"] for sequence in done["sequences"])
        return Reply(seconds, done["prompt_tokens"], done["evaluated_tokens"], text)

    def try_retry(self) -> Reply:
        """Retry as far as the first token, and go back to the reply that was there."""
        kept = self.passages[-1]["id"]
        reply = self.write("retry", cut_short=True)
        self.call("pick", id=kept)
        return reply

    def read_cold(self) -> Reply:
        """The last reply's context from nothing. The story's cache is left as it was."""
        self.configure(sampler_full_determinism=True)
        reply = self.try_retry()
        self.configure(sampler_full_determinism=False)
        return reply

    def pause(self) -> float:
        """Wait until the server is idle. Returns for how long it was busy."""
        start, busy, idle_samples = time.perf_counter(), 0.0, 0
        while idle_samples < IDLE_SAMPLES:
            if self.server.cpu_percent(IDLE_SECONDS) <= IDLE_CPU_PERCENT:
                idle_samples += 1
                continue
            idle_samples = 0
            if (busy := time.perf_counter() - start) > PATIENCE_SECONDS:
                raise TimeoutError("The server never became idle.")
        return busy

    def peak_bytes(self) -> int:
        """The most memory that the server has held, and each of its scripts. Linux only."""
        pids = [one.pid for one in (self.server, *self.server.children())]
        status = "".join(Path(f"/proc/{pid}/status").read_text() for pid in pids)
        return 1024 * sum(map(int, re.findall(r"VmHWM:\s*(\d+)", status)))

    def _hear(self, name: str, payload: Any) -> None:
        if name == "story":
            start = payload["start"]
            self.passages[start : start + payload["removed"]] = payload["passages"]
        self._events.put((name, payload, time.perf_counter()))

    def _next(self, *names: str) -> tuple[str, Any, float]:
        while (event := self._events.get(timeout=PATIENCE_SECONDS))[0] not in names:
            pass
        return event


@contextmanager
def playing(model: str, *flags: str, data_dir: Path | None = None) -> Iterator[Player]:
    """On a new server, with its model loaded. Without `data_dir`, its data is thrown away."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "server.log")
        command = [sys.executable, str(Path(__file__).parents[1] / "aiserver.py"), "--no-browser"]
        data = data_dir or Path(folder, "data")
        command += ["--model", model, "--port", "0", "--data-dir", str(data), *flags]
        with log.open("w") as out, subprocess.Popen(command, stdout=out, stderr=out) as server:
            try:
                while not (address := re.search(r"is at (http\S+)\s", log.read_text())):
                    if server.poll() is not None:
                        raise RuntimeError(f"The server did not start:\n{log.read_text()}")
                    time.sleep(0.05)
                with closing(Player(address[1], server.pid)) as player:
                    player.wait_for_model()
                    player.configure(max_context_length=WINDOW_TOKENS, sampler_seed=1)
                    yield player
            finally:
                server.terminate()
