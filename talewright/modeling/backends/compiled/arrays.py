"""Arrays for the kernels to work on."""

import math
import mmap
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from talewright.modeling.backends.compiled.kernels.target import CACHE_LINE

_LEAST_MAPPED_BYTES = 4 << 20


def aligned_zeros(*shape: int, dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """It starts a cache line, so that no load straddles two, and no two threads write to one."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = _mapped(size) if size >= _LEAST_MAPPED_BYTES else np.zeros(size + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


def _mapped(size: int) -> NDArray[np.uint8]:
    """A mapping of its own goes back to the system, where the allocator might keep it."""
    memory = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
    # Only Linux has huge pages on request, and not in every kernel.
    with suppress(AttributeError, OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(memory, np.uint8)
