"""Arrays for the kernels to work on."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from talewright.modeling.backends.compiled.kernels.target import CACHE_LINE


def aligned_zeros(*shape: int, dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """It starts a cache line, so that no load straddles two, and no two threads write to one."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)
