"""Story models to recommend, and how each can be made to fit this machine."""

import subprocess
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

import psutil

STARTER_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"

Quantization = Literal["int8", "int4"] | None

# For the caches of a few thousand tokens, and for the libraries themselves.
_WORKING_BYTES = 2_000_000_000
# Four bits come with a scale for each small block of weights.
_BYTES_PER_WEIGHT: dict[Quantization, float] = {None: 2, "int8": 1, "int4": 0.56}


@dataclass(frozen=True)
class Memory:
    ram_bytes: int
    gpu_bytes: int
    """Of all of the NVIDIA GPUs together, since a model is spread over them."""


@dataclass(frozen=True)
class Size:
    quantize: Quantization
    memory_bytes: int
    fits: bool


@dataclass(frozen=True)
class Suggestion:
    name: str
    description: str
    needs_gpu: bool
    download_bytes: int
    sizes: list[Size]
    """The most exact first."""
    is_recommended: bool


class _Entry(NamedTuple):
    name: str
    description: str
    needs_gpu: bool
    layer_weights: float
    embedding_weights: float
    """These stay at 16 bits."""

    def memory_bytes(self, quantize: Quantization) -> int:
        weights = self.layer_weights * _BYTES_PER_WEIGHT[quantize] + self.embedding_weights * 2
        return int(weights) + _WORKING_BYTES

    def sizes(self, memory: Memory) -> list[Size]:
        room = memory.gpu_bytes if self.needs_gpu else memory.ram_bytes
        choices: list[Quantization] = list(_BYTES_PER_WEIGHT) if self.needs_gpu else [None]
        needs = {quantize: self.memory_bytes(quantize) for quantize in choices}
        return [Size(quantize, need, need <= room) for quantize, need in needs.items()]


# The first that fits is the one to recommend.
_ENTRIES = (
    _Entry(
        "LatitudeGames/Wayfarer-12B",
        "Trained to run adventures in the second person, in which you can fail.",
        needs_gpu=True,
        layer_weights=10.91e9,
        embedding_weights=1.34e9,
    ),
    _Entry(
        "mistralai/Mistral-Nemo-Base-2407",
        "A base model, which carries on your prose in your own manner.",
        needs_gpu=True,
        layer_weights=10.91e9,
        embedding_weights=1.34e9,
    ),
    _Entry(
        STARTER_MODEL,
        "The starter. It is quick on a CPU, and soon loses the thread.",
        needs_gpu=False,
        layer_weights=315e6,
        embedding_weights=47e6,
    ),
)


def suggest(memory: Memory) -> list[Suggestion]:
    """The recommended one first."""
    fitting = (one for one in _ENTRIES if any(size.fits for size in one.sizes(memory)))
    best = next(fitting, _ENTRIES[-1])
    return [
        Suggestion(
            entry.name,
            entry.description,
            entry.needs_gpu,
            download_bytes=int(2 * (entry.layer_weights + entry.embedding_weights)),
            sizes=entry.sizes(memory),
            is_recommended=entry is best,
        )
        for entry in sorted(_ENTRIES, key=lambda entry: entry is not best)
    ]


@cache
def machine_memory() -> Memory:
    return Memory(psutil.virtual_memory().total, _gpu_bytes())


def _gpu_bytes() -> int:
    """Asked of the driver's own tool, since importing torch takes seconds and much memory."""
    query = ["nvidia-smi", "--query-gpu=memory.total", "--format=csv,noheader,nounits"]
    try:
        answer = subprocess.run(query, capture_output=True, text=True, timeout=10, check=True)
    except (OSError, subprocess.SubprocessError):
        return 0
    return sum(int(mebibytes) << 20 for mebibytes in answer.stdout.split() if mebibytes.isdecimal())
