"""Quantised matrices: how they lie in memory, and how weights get in and out.

A panel is `WIDTH` rows, one to each lane of a vector, laid out in the order in which a product
reads them. It starts with the rows' biases in float32. Each group of columns follows, as the
rows' scales in bfloat16 and then the weights:

- int8: for every two columns, each row's two bytes.
- int4: for every eight columns, each row's two int16. The first has the even columns' nibbles,
  from the lowest up, and the second has the odd columns'.
"""

from typing import NamedTuple

import numpy as np

from talewright.modeling.backends.compiled.kernels.jit import (
    Bytes1,
    Bytes2,
    Bytes3,
    Floats1,
    Floats2,
    entry_point,
    inlined,
    kernel,
)
from talewright.modeling.backends.compiled.kernels.target import WIDTH
from talewright.modeling.backends.compiled.kernels.vectors import (
    Vector,
    absolute,
    clamp,
    load,
    load_bfloat16,
    multiply_add,
    nearest,
    splat,
    store,
    store_bfloat16,
    where_less,
)

BIAS_BYTES, SCALE_BYTES = 4 * WIDTH, 2 * WIDTH
COLUMN_STEP = 8
"""Groups are multiples of this, for which a product's loop is unrolled."""

_INT4_TRIALS = 12


class Matrix(NamedTuple):
    """A matrix of one shape for each layer."""

    panels: Bytes3
    """[layers, panels, bytes]"""
    bits: int
    group_size: int


@kernel
def group_bytes(bits: int, group_size: int) -> int:
    return SCALE_BYTES + group_size * WIDTH * bits // 8


@entry_point
def pack(
    rows: Floats2, bias: Floats1, panels: Bytes2, bits: int, group_size: int, scratch: Floats2
) -> None:
    """Quantise `rows` into `panels`, which are zero. `scratch` is [group size, WIDTH]."""
    for index in range(len(panels)):
        panel, first = panels[index], index * WIDTH
        store(panel, 0, load(bias, first))
        at = BIAS_BYTES
        for start in range(0, rows.shape[1], group_size):
            _transpose(rows[first : first + WIDTH], start, scratch)
            store_bfloat16(panel, at, _choose_scales(scratch, bits))
            inverse = _inverse(load_bfloat16(panel, at))
            for column in range(group_size):
                store(scratch[column], 0, _levels(load(scratch[column], 0) * inverse, bits))
            _write_levels(scratch, bits, panel[at + SCALE_BYTES :])
            at += group_bytes(bits, group_size)


@kernel
def unpack_row(matrix: Matrix, row: int, outputs: Floats1) -> None:
    """A row of the first layer, as a table of embeddings needs. Only for int8."""
    panel, lane = matrix.panels[0, row // WIDTH], row % WIDTH
    at = BIAS_BYTES
    for start in range(0, len(outputs), matrix.group_size):
        low, high = np.uint8(panel[at + 2 * lane]), np.uint8(panel[at + 2 * lane + 1])
        scale = np.uint32(high << 24 | low << 16).view(np.float32)
        for column in range(min(matrix.group_size, len(outputs) - start)):
            outputs[start + column] = scale * panel[at + SCALE_BYTES + _int8_place(column, lane)]
        at += group_bytes(8, matrix.group_size)


@inlined
def _int8_place(column: int, lane: int) -> int:
    return (column >> 1) * 2 * WIDTH + 2 * lane + (column & 1)


@kernel
def _transpose(rows: Floats2, start: int, group: Floats2) -> None:
    for lane in range(WIDTH):
        weights = rows[min(lane, len(rows) - 1), start : start + len(group)]
        count = len(weights) if lane < len(rows) else 0
        for column in range(count):
            group[column, lane] = weights[column]
        for column in range(count, len(group)):
            group[column, lane] = 0


@inlined
def _choose_scales(group: Floats2, bits: int) -> Vector:
    extreme = faults = splat(0.0)
    for column in range(len(group)):
        weights = load(group[column], 0)
        extreme = where_less(absolute(extreme), absolute(weights), weights, extreme)
        # A weight that is not finite must spoil the result, and not pass for a number.
        faults = multiply_add(weights, 0.0, faults)
    return (extreme / 127.0 if bits == 8 else _fit_int4(group, extreme)) + faults


@inlined
def _fit_int4(group: Floats2, extreme: Vector) -> Vector:
    """Try several places for the extreme weight, around the lowest level, by least squares."""
    best = best_gain = splat(0.0)
    for trial in range(_INT4_TRIALS):
        inverse = _inverse(extreme) * (-7.0 - 2.2 * trial / (_INT4_TRIALS - 1))
        products, squares = splat(0.0), splat(1e-9)
        for column in range(len(group)):
            weights = load(group[column], 0)
            levels = _levels(weights * inverse, 4)
            products = multiply_add(weights, levels, products)
            squares = multiply_add(levels, levels, squares)
        scales = products / squares
        gain = scales * products
        best = where_less(best_gain, gain, scales, best)
        best_gain = where_less(best_gain, gain, gain, best_gain)
    return best


@inlined
def _inverse(scales: Vector) -> Vector:
    return where_less(absolute(scales), 1e-30, 0.0, splat(1.0) / scales)


@inlined
def _levels(scaled: Vector, bits: int) -> Vector:
    limit = 128.0 if bits == 8 else 8.0
    return nearest(clamp(scaled, -limit, limit - 1))


@kernel
def _write_levels(levels: Floats2, bits: int, target: Bytes1) -> None:
    for column in range(len(levels)):
        if bits == 8:
            for lane in range(WIDTH):
                target[np.uintp(_int8_place(column, lane))] = np.int32(levels[column, lane])
        else:
            nibble = column % 8 // 2
            at = column // 8 * 4 * WIDTH + column % 2 * 2 + nibble // 2
            for lane in range(WIDTH):
                level = np.int32(levels[column, lane]) & 15
                target[np.uintp(at + 4 * lane)] |= level << nibble % 2 * 4
