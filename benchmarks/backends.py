"""The whole product on each backend, beside its peer: `python -m benchmarks.backends`.

Talewright runs as a server, with default samplers and a script that changes ten logits at each
token. A client on the same cores times the tokens as they come over Socket.IO.
"""

import argparse
import statistics
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random
from typing import Protocol

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks import prose
from benchmarks.peers import BareLlamaCpp, Generate, read_bytes_a_second
from benchmarks.player import REPLY_TOKENS, WINDOW_TOKENS, Player, Reply, playing
from benchmarks.report import at_most, say, target
from benchmarks.scripts import TEN_LOGITS
from talewright.settings import Settings
from tests.support.gguf_file import STARTER, starter_gguf

CONTEXT_TOKENS = (100, 1800)
SPARE_BYTES = 600e6
GREEDY = {"temperature": 0.0, "rep_pen": 1.0, "nogenmod": True, "use_default_badwordsids": False}
DEFAULTS = Settings().model_dump(include=set(GREEDY))


class Peer(Protocol):
    def token_seconds(self, context: list[int], tokens: int) -> float: ...


@dataclass(frozen=True)
class Backend:
    model: str
    flags: list[str]
    peer: Callable[[], Peer]
    least_ratio: float
    weight_bytes: int
    cache_bytes_a_token: int


class Benchmark:
    def __init__(self, rounds: int) -> None:
        self._rounds = rounds
        self._tokenizer = AutoTokenizer.from_pretrained(STARTER)
        self._network = AutoModelForCausalLM.from_pretrained(STARTER, dtype=torch.float32)
        self._story = self._tokenizer.encode(prose.passage(Random(0), words=2000).strip())
        self._bandwidth = read_bytes_a_second()
        say(f"Memory is read at {self._bandwidth / 1e9:.1f} GB/s")

    def backend(self, name: str) -> Backend:
        config, weights = self._network.config, self._network.num_parameters()
        cached = 2 * config.num_hidden_layers * config.num_key_value_heads * config.head_dim
        if name == "gguf":
            file = starter_gguf()
            size = file.stat().st_size
            return Backend(
                str(file), [], lambda: BareLlamaCpp(file, WINDOW_TOKENS), 0.95, size, 2 * cached
            )
        peer = partial(Generate, self._network)
        if name == "int8":
            # A byte for each, and eight more for every 64.
            return Backend(STARTER, ["--quantize", name], peer, 2.6, weights * 9 // 8, 4 * cached)
        return Backend(STARTER, [], peer, 2.0, 4 * weights, 4 * cached)

    def run(self, name: str, script: Path) -> None:
        backend = self.backend(name)
        peer = backend.peer()
        with playing(backend.model, *backend.flags, "--userscript", str(script)) as player:
            for length in CONTEXT_TOKENS:
                say(f"\n{name}, after {length} tokens")
                context = self._story[:length]
                player.call("new_story", title="Benchmark")
                player.configure(max_length=REPLY_TOKENS, frmttriminc=False, read_ahead=False)
                cold = player.write("submit", text=self._tokenizer.decode(context))
                say(f"  The prompt is read at {cold.evaluated_tokens / cold.wait:.0f} tokens/s")
                self._race(player, backend, peer, context)
                if name == "fp32":
                    self._compare_greedy(player, context)
            caches = backend.cache_bytes_a_token * WINDOW_TOKENS
            beyond = player.peak_bytes() - backend.weight_bytes - caches
            claim = "peak MB beyond the weights and one window's cache"
            at_most(claim, beyond / 1e6, SPARE_BYTES / 1e6, ".0f")

    def _race(self, player: Player, backend: Backend, peer: Peer, context: list[int]) -> None:
        theirs, ones, threes = list[float](), list[Reply](), list[Reply]()
        for _ in range(self._rounds):
            theirs.append(peer.token_seconds(context, REPLY_TOKENS))
            for n, replies in ((1, ones), (3, threes)):
                player.configure(n=n)
                replies.append(player.write("retry"))
        player.configure(n=1)
        ours = [(one.token_seconds[-1] - one.wait) / (REPLY_TOKENS - 1) for one in ones]
        read_bytes = backend.weight_bytes + backend.cache_bytes_a_token * len(context)
        floor = read_bytes / self._bandwidth
        figures = {"the peer": statistics.median(theirs), "ours": statistics.median(ours)}
        times = [f"{name} {1000 * one:.1f}" for name, one in figures.items()]
        say(f"  ms a token: {', '.join(times)}, the memory's limit {1000 * floor:.1f}")
        ratio = statistics.median(a / b for a, b in zip(theirs, ours, strict=True))
        least = backend.least_ratio
        target(f"{least} times the peer's speed", f"{ratio:.2f}", ratio >= least)
        pairs = zip(threes, ones, strict=True)
        slower = statistics.median(a.token_seconds[-1] / b.token_seconds[-1] for a, b in pairs)
        at_most("three candidates, of the time of one,", slower, 1.6, ".2f")

    def _compare_greedy(self, player: Player, context: list[int]) -> None:
        player.configure(**GREEDY)
        ours = player.write("retry").text
        player.configure(**DEFAULTS)
        theirs = self._tokenizer.decode(Generate(self._network).greedy(context, REPLY_TOKENS))
        target("the same greedy text", repr(ours[:40]), ours == theirs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = ["fp32", "int8", "gguf"]
    parser.add_argument("--backends", nargs="+", choices=names, default=names)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    benchmark = Benchmark(options.rounds)
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "ten_logits.lua")
        script.write_text(f"return {{ genmod = function() {TEN_LOGITS} end }}")
        for name in options.backends:
            benchmark.run(name, script)


if __name__ == "__main__":
    main()
