"""Many front ends at once, which stream, abort and hang up: `python -m benchmarks.load`."""

import argparse
import json
import statistics
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from random import Random
from typing import Any

import psutil
import requests

from benchmarks.player import PATIENCE_SECONDS, playing
from benchmarks.report import at_most, say, spread, target

REPLY_TOKENS = 10
MOST_GROWTH = 0.05


class WrongTextError(Exception):
    """A client got text that is not its own."""


class FrontEnd:
    """Its prompt has the model repeat the client's number, so another's text cannot pass for it."""

    def __init__(self, url: str, number: int) -> None:
        self._url = url.rstrip("/")
        self._random = Random(number)
        self._number = number
        self._key = ""
        self._prompt = f" {number:02} rows on." * 8
        self.own_text = self._whole_text()
        self.done = Counter[str]()
        self.errors: list[str] = []
        self.wrong_texts: list[str] = []

    def run(self, until: float) -> None:
        acts: list[Callable[[], None]] = [
            *(self.whole_reply, self.kobold_stream, self.completion_stream, self.chat_stream),
            *(self.abort_while_writing, self.hang_up_while_writing, self.hang_up_while_waiting),
        ]
        while time.monotonic() < until:
            act = self._random.choice(acts)
            self._key = f"{self._number}-{self.done.total()}"
            self.done[act.__name__.replace("_", " ")] += 1
            try:
                act()
            except WrongTextError as error:
                self.wrong_texts.append(str(error))
            except Exception as error:
                self.errors.append(f"{act.__name__}: {error!r}")

    def whole_reply(self) -> None:
        self._require_own(self._whole_text())

    def kobold_stream(self) -> None:
        self._require_own("".join(self._kobold_tokens()))

    def completion_stream(self) -> None:
        chunks = self._events("/v1/completions")
        self._require_own("".join(chunk["choices"][0]["text"] for chunk in chunks))

    def chat_stream(self) -> None:
        """Here it is a setting that makes the text the client's own."""
        chunks = self._events(
            "/v1/chat/completions",
            messages=[{"role": "user", "content": "Go on."}],
            constraint={"kind": "choices", "source": [self.own_text]},
            max_tokens=10 * REPLY_TOKENS,
        )
        self._require_own("".join(chunk["choices"][0]["delta"]["content"] for chunk in chunks))

    def abort_while_writing(self) -> None:
        tokens = self._kobold_tokens()
        first = next(tokens)
        [checked] = self._post("/api/extra/generate/check").json()["results"]
        self._post("/api/extra/abort")
        self._require_own(checked["text"], is_whole=False)
        self._require_own(first + "".join(tokens), is_whole=False)

    def hang_up_while_writing(self) -> None:
        self._require_own(next(self._kobold_tokens()), is_whole=False)

    def hang_up_while_waiting(self) -> None:
        with suppress(requests.ReadTimeout):
            self._post("/api/v1/generate", seconds=self._random.uniform(0.05, 2))

    def _require_own(self, text: str, *, is_whole: bool = True) -> None:
        if text != (self.own_text if is_whole else self.own_text[: len(text)]):
            raise WrongTextError(f"{text!r} in place of {self.own_text!r}")

    def _whole_text(self) -> str:
        return str(self._post("/api/v1/generate").json()["results"][0]["text"])

    def _kobold_tokens(self) -> Iterator[str]:
        return (event["token"] for event in self._events("/api/extra/generate/stream"))

    def _events(self, path: str, **fields: object) -> Iterator[Any]:
        with self._post(path, stream=True, fields=fields) as reply:
            for line in reply.iter_lines():
                if line.startswith(b"data: {"):
                    event = json.loads(line.removeprefix(b"data: "))
                    if "error" in event:
                        raise RuntimeError(event["error"]["message"])
                    yield event

    def _post(
        self,
        path: str,
        *,
        seconds: float = PATIENCE_SECONDS,
        stream: bool = False,
        fields: dict[str, Any] | None = None,
    ) -> requests.Response:
        body: dict[str, Any] = {"prompt": self._prompt, "genkey": self._key, "stream": stream}
        body |= {"max_tokens": REPLY_TOKENS, "temperature": 0, "rep_pen": 1, **(fields or {})}
        timeout = (PATIENCE_SECONDS, seconds)
        reply = requests.post(self._url + path, json=body, stream=stream, timeout=timeout)
        reply.raise_for_status()
        return reply


def measure(url: str, server: psutil.Process, count: int, seconds: float) -> None:
    clients = [FrontEnd(url, number) for number in range(count)]
    if len({client.own_text for client in clients}) < count:
        raise SystemExit("This model gives two clients the same text, so a mix-up would not show.")
    threads_before, until, megabytes = server.num_threads(), time.monotonic() + seconds, []
    with ThreadPoolExecutor(count) as pool:
        for client in clients:
            pool.submit(client.run, until)
        while time.monotonic() < until:
            megabytes.append(server.memory_info().rss / 2**20)
            time.sleep(seconds / 120)
    time.sleep(1)

    say(f"{count} clients for {seconds:.0f} s")
    for name, times in sorted(sum((client.done for client in clients), Counter[str]()).items()):
        say(f"  {name:<34}{times:>8}")
    spread("Server's memory, MB", megabytes, ".0f")
    say(f"  Server's threads: {threads_before} before, {server.num_threads()} after")
    errors = [error for client in clients for error in client.errors]
    wrong = [text for client in clients for text in client.wrong_texts]
    target("No error", "; ".join([str(len(errors)), *errors[:3]]), not errors)
    target("No text of another's", "; ".join([str(len(wrong)), *wrong[:3]]), not wrong)
    # The first quarter is left out: it is when each kind of request is first seen.
    quarter = len(megabytes) // 4
    early, late = map(statistics.median, (megabytes[quarter : 2 * quarter], megabytes[-quarter:]))
    at_most("Growth of memory from the second quarter to the last", late / early - 1, MOST_GROWTH)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=120)
    arguments = parser.parse_args()
    with playing(arguments.model) as player:
        measure(player.url, player.server, arguments.clients, arguments.seconds)


if __name__ == "__main__":
    main()
