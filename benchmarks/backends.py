"""The whole product beside llama.cpp and transformers: `python -m benchmarks.backends`.

Talewright runs as a server, with default samplers and a script that changes ten logits at each
token. A client on the same cores times the tokens as they come over Socket.IO. Rounds alternate
with the peer, which has as many threads.

  int8     against llama.cpp with Q8_0
  int4     against llama.cpp with Q4_0
  gguf     Talewright with the Q8_0 file, against llama.cpp
  float32  `--quantize none` against transformers' generate()
  memory   the server with no flags, at a full window (Linux only)
"""

import argparse
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from random import Random
from statistics import median
from typing import Literal, NamedTuple

import psutil
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks import machine, prose
from benchmarks.peers import BareLlamaCpp, Generate, Peer
from benchmarks.player import REPLY_TOKENS, WINDOW_TOKENS, Player, playing
from benchmarks.report import at_least, at_most, say, target
from benchmarks.scripts import TEN_LOGITS
from benchmarks.smol import SIZES, Shape, model_name
from talewright.settings import Settings
from tests.support.gguf_file import quantised_gguf

PARTS = ("int8", "int4", "gguf", "float32", "memory")
SHORT, LONG = 100, 1800
WARMING_TOKENS = 32
# Enough for the context to grow from its shortest to the whole window.
MEMORY_TURNS = 10
GREEDY = {"temperature": 0.0, "rep_pen": 1.0, "nogenmod": True, "use_default_badwordsids": False}
DEFAULTS = Settings().model_dump(include=set(GREEDY))


class Case(NamedTuple):
    part: str
    size: str
    context_tokens: int


class Targets(NamedTuple):
    """A figure without a target is only printed."""

    speed: float | None
    bandwidth_share: float | None
    reading_speed: float | None
    three_candidates: float | None


def targets(case: Case, instructions: machine.Instructions) -> Targets:
    has_avx2_alone = instructions == "AVX2 alone"
    speeds = {
        Case("int8", "360M", SHORT): 1.1 if has_avx2_alone else 1.0,
        Case("int8", "360M", LONG): 2.3 if has_avx2_alone else 1.35,
        Case("int8", "1.7B", LONG): 2.2 if has_avx2_alone else 1.4,
        Case("int4", "1.7B", SHORT): 1.0,
        Case("int4", "1.7B", LONG): 1.3,
    }
    reading_speed = 2.0 if instructions == "AMX" else 1.0
    is_default = case.part == "int8"
    return Targets(
        speed=1.0 if case.part == "float32" else speeds.get(case),
        bandwidth_share=0.8 if case == Case("int8", "1.7B", LONG) else None,
        reading_speed=reading_speed if is_default and case.context_tokens == LONG else None,
        three_candidates=1.4 if is_default else None,
    )


class Round(NamedTuple):
    peer_seconds: list[float]
    """Of a token, for each peer."""
    token_seconds: float
    three_candidates: float
    """Their whole reply's time, over that of one."""
    bytes_a_second: float


@dataclass
class Benchmark:
    size: str
    threads: int
    rounds: int
    flash_attention: list[bool]
    script: Path

    def __post_init__(self) -> None:
        self._name, self._shape = model_name(self.size), Shape.of(self.size)
        self._tokenizer = AutoTokenizer.from_pretrained(self._name)

    def race(self, part: str, lengths: Sequence[int]) -> None:
        with self._peers(part) as peers, self._playing(*self._model(part)) as player:
            # The first pass over the weights maps them, and sets memory aside.
            self._read(player, peers, self._context(WARMING_TOKENS))
            for length in lengths:
                case, context = Case(part, self.size, length), self._context(length)
                wanted = targets(case, machine.instructions())
                ours, theirs = self._read(player, peers, context)
                say(f"\n{self.size} ({_method(player)}), after {length} tokens")
                rates = _listed(peers, theirs, ours, ".0f")
                say(f"  Prompt tokens a second: {rates}")
                claim = "reading, of the quickest peer's speed,"
                at_least(claim, ours / max(theirs), wanted.reading_speed)
                rounds = [self._round(player, peers) for _ in range(self.rounds)]
                self._require_script(player)
                self._report(case, wanted, peers, rounds)
                if isinstance(peers[0], Generate):
                    self._compare_greedy(player, peers[0])

    def measure_memory(self) -> None:
        random, held, longest = Random(1), list[int](), 0
        with self._playing(self._name) as player:
            player.begin_story(read_ahead=True)
            for _ in range(MEMORY_TURNS):
                reply = player.write("submit", text=prose.passage(random, words=15))
                longest = max(longest, reply.prompt_tokens + REPLY_TOKENS)
                player.pause()
                processes = [player.server, *player.server.children(recursive=True)]
                held.append(sum(one.memory_info().rss for one in processes))
            say(f"\n{self.size} ({_method(player)}), with up to {longest} tokens in the window")
            limit = 1.1 if self.size == "360M" else None
            at_most(f"GB in {len(processes)} processes after a turn", max(held) / 1e9, limit, ".2f")
            at_most("GB at their peaks, loading included,", player.peak_bytes() / 1e9, limit, ".2f")

    @cached_property
    def _memory(self) -> machine.MemoryReader:
        return machine.MemoryReader(self.threads)

    def _file(self, part: str) -> Path:
        kind: Literal["Q4_0", "Q8_0"] = "Q4_0" if part == "int4" else "Q8_0"
        return quantised_gguf(self._name, kind)

    def _model(self, part: str) -> list[str]:
        if part == "gguf":
            return [str(self._file(part))]
        return [self._name, "--quantize", "none" if part == "float32" else part]

    def _step_bytes(self, case: Case) -> float:
        """The least that one token must read: the weights, and the cache in mid-reply."""
        layers, output = self._shape.layer_weights, self._shape.output_weights
        cached = self._shape.cached_a_token * (case.context_tokens + REPLY_TOKENS // 2)
        match case.part:
            case "float32":
                return 4 * (layers + output + cached)
            case "gguf":
                return 8.5 / 8 * (layers + output) + 2 * cached
            case "int4":
                return 4.5 / 8 * layers + output + 2 * cached
        return layers + output + 2 * cached

    @contextmanager
    def _playing(self, model: str, *flags: str) -> Iterator[Player]:
        shared = ["--threads", str(self.threads), "--userscript", str(self.script)]
        with playing(model, *flags, *shared) as player:
            yield player

    @contextmanager
    def _peers(self, part: str) -> Iterator[list[Peer]]:
        peers: list[Peer]
        if part == "float32":
            peers = [Generate(AutoModelForCausalLM.from_pretrained(self._name, dtype="float32"))]
        else:
            peers = [
                BareLlamaCpp(self._file(part), WINDOW_TOKENS, self.threads, flash_attention=one)
                for one in self.flash_attention
            ]
        with ExitStack() as stack:
            yield [stack.enter_context(closing(peer)) for peer in peers]

    def _context(self, length: int) -> list[int]:
        """Each length has a text of its own, so that no cache holds its beginning."""
        text = prose.passage(Random(length), words=length).strip()
        return list(self._tokenizer.encode(text)[:length])

    def _read(
        self, player: Player, peers: list[Peer], context: list[int]
    ) -> tuple[float, list[float]]:
        """Tokens a second: ours, and each peer's."""
        player.call("new_story", title="Benchmark")
        player.configure(max_length=REPLY_TOKENS, frmttriminc=False, read_ahead=False, n=1)
        cold = player.write("submit", text=self._tokenizer.decode(context), cut_short=True)
        player.pause()
        theirs = []
        for peer in peers:
            start = time.perf_counter()
            peer.read(context)
            theirs.append(len(context) / (time.perf_counter() - start))
        return cold.evaluated_tokens / cold.wait, theirs

    def _round(self, player: Player, peers: list[Peer]) -> Round:
        # What the server does when it is idle must not slow the peer.
        player.pause()
        bandwidth = self._memory.bytes_a_second()
        theirs = [peer.token_seconds(REPLY_TOKENS) for peer in peers]
        player.configure(n=1)
        one = player.write("retry")
        player.configure(n=3)
        three = player.write("retry")
        ours = (one.token_seconds[-1] - one.wait) / (REPLY_TOKENS - 1)
        return Round(theirs, ours, three.token_seconds[-1] / one.token_seconds[-1], bandwidth)

    def _require_script(self, player: Player) -> None:
        """A turn goes on without a script that fails, and would then be too quick."""
        script = player.call("read_script", id=str(self.script))["script"]
        if script["times"].get("genmod", {"calls": 0})["calls"] < REPLY_TOKENS:
            raise RuntimeError(f"The script did not run at each token: {script['log']}")

    def _report(self, case: Case, wanted: Targets, peers: list[Peer], rounds: list[Round]) -> None:
        theirs = [median(one.peer_seconds[at] for one in rounds) for at in range(len(peers))]
        ours = median(one.token_seconds for one in rounds)
        say(f"  ms a token: {_listed(peers, [1000 * one for one in theirs], 1000 * ours, '.1f')}")
        best = theirs.index(min(theirs))
        ratios = [one.peer_seconds[best] / one.token_seconds for one in rounds]
        say(f"  The rounds' ratios: {', '.join(f'{one:.2f}' for one in ratios)}")
        at_least("writing, of the quickest peer's speed,", median(ratios), wanted.speed)
        bandwidth = median(one.bytes_a_second for one in rounds)
        limit = self._step_bytes(case) / bandwidth
        claim = f"share of the memory's {bandwidth / 1e9:.1f} GB/s ({1000 * limit:.1f} ms a token)"
        at_least(claim, limit / ours, wanted.bandwidth_share, ".0%")
        three = median(one.three_candidates for one in rounds)
        at_most("three candidates, of the time of one,", three, wanted.three_candidates, ".2f")

    def _compare_greedy(self, player: Player, peer: Generate) -> None:
        player.configure(n=1, **GREEDY)
        ours = player.write("retry").text
        player.configure(**DEFAULTS)
        theirs = self._tokenizer.decode(peer.greedy(REPLY_TOKENS))
        shown = repr(ours[:40]) if ours == theirs else f"{ours!r} against {theirs!r}"
        target("the same greedy text", shown, ours == theirs)


def _method(player: Player) -> str:
    """As the last reply recorded it."""
    return str(player.call("read_context", id=player.passages[-1]["id"])["context"]["method"])


def _listed(peers: list[Peer], theirs: list[float], ours: float, style: str) -> str:
    named = [("ours", ours), *zip((peer.name for peer in peers), theirs, strict=True)]
    return ", ".join(f"{name} {figure:{style}}" for name, figure in named)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--model", choices=SIZES, default="360M", help="which SmolLM2 (default: 360M)")
    add("--parts", nargs="+", choices=PARTS, default=PARTS)
    add("--contexts", nargs="+", type=int, choices=(SHORT, LONG), default=(SHORT, LONG))
    add("--rounds", type=int, default=5)
    add("--threads", type=int, default=psutil.cpu_count(logical=False))
    add(
        "--flash-attention",
        nargs="+",
        choices=("on", "off"),
        default=("on", "off"),
        help="llama.cpp's setting. By default both race, and the quicker counts",
    )
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    say(f"{machine.processor_name()}, with {machine.instructions()}; {options.threads} threads")
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "ten_logits.lua").resolve()
        script.write_text(f"return {{ genmod = function() {TEN_LOGITS} end }}")
        flash_attention = [one == "on" for one in options.flash_attention]
        benchmark = Benchmark(
            options.model, options.threads, options.rounds, flash_attention, script
        )
        for part in options.parts:
            if part == "memory":
                benchmark.measure_memory()
            else:
                benchmark.race(part, options.contexts)


if __name__ == "__main__":
    main()
