"""The processor that a benchmark runs on, and how fast it reads its memory."""

import platform
import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Literal

import numba
import numpy as np
import torch
from numpy.typing import NDArray

Instructions = Literal["AMX", "AVX-512", "AVX2 alone", "neither AVX2 nor AVX-512"]

# Far more than any cache holds. In a power of two, the streams would fight over the same sets.
BLOCK_BYTES = 1_024_192_000
STREAM_COUNTS = (1, 2, 4, 8)


def processor_name() -> str:
    if name := _cpu_info("model name"):
        # A virtual machine often leaves the generation out of the name.
        family, model = _cpu_info("cpu family"), _cpu_info("model")
        return f"{name} (family {family}, model {model})"
    return platform.processor() or platform.machine()


def instructions() -> Instructions:
    if "amx_int8" in _cpu_info("flags").split():
        return "AMX"
    known: dict[str, Instructions] = {"AVX512": "AVX-512", "AVX2": "AVX2 alone"}
    return known.get(torch.backends.cpu.get_cpu_capability(), "neither AVX2 nor AVX-512")


class MemoryReader:
    """Threads that do nothing but read.

    One stream of addresses seldom keeps a core's prefetchers busy, so each thread reads several
    at once, and the quickest number counts.
    """

    def __init__(self, threads: int) -> None:
        self._shares = np.array_split(np.ones(BLOCK_BYTES // 8, np.uint64), threads)
        self._readers = [_reader(streams) for streams in STREAM_COUNTS]

    def bytes_a_second(self) -> float:
        seconds = []
        with ThreadPoolExecutor(len(self._shares)) as pool:
            for read in self._readers:
                start = time.perf_counter()
                list(pool.map(read, self._shares))
                seconds.append(time.perf_counter() - start)
        return BLOCK_BYTES / min(seconds)


def _reader(streams: int) -> Callable[[NDArray[np.uint64]], Any]:
    """The count is a constant of the compiled loop, so that the loop is vectorised."""

    def read(words: NDArray[np.uint64]) -> np.uint64:
        length, total = np.uint64(len(words) // streams), np.uint64(0)
        for at in range(length):
            for stream in range(streams):
                total += words[np.uint64(stream) * length + np.uint64(at)]
        return total

    compiled: Callable[[NDArray[np.uint64]], Any] = numba.njit("u8(u8[::1])", nogil=True)(read)
    return compiled


def _cpu_info(field: str) -> str:
    """Empty where there is no such field, or the system is not Linux."""
    file = Path("/proc/cpuinfo")
    found = file.exists() and re.search(rf"^{field}\s*: (.*)$", file.read_text(), re.MULTILINE)
    return found[1] if found else ""
