"""The working memory of a step."""

import numpy as np

from talewright.modeling.backends.compiled.arrays import aligned_zeros
from talewright.modeling.backends.compiled.kernels.attention import PARTS, TASK_QUERIES, Scratch
from talewright.modeling.backends.compiled.kernels.kv_cache import BLOCK_TOKENS
from talewright.modeling.backends.compiled.kernels.matrix import Matrix
from talewright.modeling.backends.compiled.kernels.products import Inputs, Operands
from talewright.modeling.backends.compiled.kernels.step import Buffers, Network
from talewright.modeling.backends.compiled.kernels.target import CACHE_LINE, WIDTH
from talewright.modeling.backends.compiled.kernels.vectors import padded


def new_buffers(network: Network, tokens: int, threads: int) -> Buffers:
    of_layers = [network.qkv, network.out, network.gate_up, network.down]
    matrices, downs, ups = zip(*of_layers, network.head, strict=True)
    cache = network.attention.cache
    queries, head_size = tokens * network.attention.group_size, padded(cache.head_size)
    return Buffers(
        hidden=aligned_zeros(tokens, padded(network.hidden_size)),
        rows=aligned_zeros(tokens, max(_rows(one.matrix) for one in of_layers)),
        operands=Operands(
            _inputs(tokens, max(map(_columns, matrices + downs))),
            aligned_zeros(tokens, max(map(_rows, downs))),
            _inputs(tokens, max(map(_columns, ups))),
        ),
        attention=Scratch(
            aligned_zeros(cache.key_heads, queries, head_size),
            aligned_zeros(cache.key_heads, PARTS, queries, head_size + WIDTH),
            aligned_zeros(threads, TASK_QUERIES, BLOCK_TOKENS),
        ),
    )


def _inputs(tokens: int, columns: int) -> Inputs:
    # Rows a power of two apart would compete for the same few places in the processor's cache.
    line = CACHE_LINE // 2
    levels = aligned_zeros(tokens, padded(columns, 2 * line) + line, dtype=np.int16)
    return Inputs(levels, aligned_zeros(tokens))


def _rows(matrix: Matrix) -> int:
    return int(matrix.biases.shape[1])


def _columns(matrix: Matrix) -> int:
    return int(matrix.scales.shape[2]) // WIDTH * matrix.group_size
