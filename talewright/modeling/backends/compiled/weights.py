"""From the tensors of a transformers network to the step's, a piece at a time."""

import sys
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedModel

from talewright.modeling.backends.compiled.arrays import aligned_zeros
from talewright.modeling.backends.compiled.kernels.attention import Attention
from talewright.modeling.backends.compiled.kernels.jit import Floats2
from talewright.modeling.backends.compiled.kernels.kv_cache import CacheShape
from talewright.modeling.backends.compiled.kernels.matrix import (
    BIAS_BYTES,
    COLUMN_STEP,
    Matrix,
    group_bytes,
    pack,
)
from talewright.modeling.backends.compiled.kernels.products import MOST_GROUPED_COLUMNS, Projection
from talewright.modeling.backends.compiled.kernels.step import Network
from talewright.modeling.backends.compiled.kernels.target import WIDTH
from talewright.modeling.backends.compiled.kernels.vectors import padded
from talewright.modeling.backends.lora import LowRank, Shape
from talewright.modeling.backends.pages import unmap
from talewright.modeling.model import Progress

_INT4_GROUP_SIZE = 32
_PIECE_WEIGHTS = 2**18

_JOINED = {
    "qkv": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
    "out": ["self_attn.o_proj"],
    "gate_up": ["mlp.gate_proj", "mlp.up_proj"],
    "down": ["mlp.down_proj"],
}
_NO_MATRIX = Matrix(np.zeros((0, 0, BIAS_BYTES), np.int8), 8, COLUMN_STEP)


class _Linear(NamedTuple):
    weight: Tensor
    bias: Tensor | None = None


def convert(source: PreTrainedModel, bits: int, pool: Executor, progress: Progress) -> Network:
    """The network must not be used again."""
    config, body = source.config, source.model
    is_tied = source.lm_head.weight is body.embed_tokens.weight
    weight_count, done = source.num_parameters(), 0

    def report(weights: int) -> None:
        nonlocal done
        done += weights
        progress(f"Quantising to int{bits}", done / weight_count)

    def quantised(layers: list[list[str]], bits: int) -> Matrix:
        modules = [map(source.get_submodule, names) for names in layers]
        linears = [[_Linear(m.weight, getattr(m, "bias", None)) for m in one] for one in modules]
        return _quantise(linears, bits, pool, report)

    # The head and the embeddings suffer most from four bits, and are a small part of a model.
    matrices = {
        field: quantised(layers, 8 if field == "head" else bits)
        for field, layers in _module_names(len(body.layers)).items()
    }
    norms = [n for one in body.layers for n in (one.input_layernorm, one.post_attention_layernorm)]
    return Network(
        hidden_size=config.hidden_size,
        mlp_size=config.intermediate_size,
        epsilon=float(config.rms_norm_eps),
        norms=_norm_weights([*norms, body.norm], padded(config.hidden_size)),
        attention=_attention(source),
        embeddings=matrices["head"] if is_tied else quantised([["model.embed_tokens"]], 8),
        **{field: Projection(one, _NO_MATRIX, _NO_MATRIX) for field, one in matrices.items()},
    )


def adapted(
    network: Network, updates: Mapping[str, LowRank], shapes: Mapping[str, Shape], pool: Executor
) -> Network:
    """The same weights, with these updates in place of any before."""
    changes: dict[str, Any] = {}
    for field, layers in _module_names(network.attention.cache.layers).items():
        down = up = _NO_MATRIX
        ranks = (sum(len(updates[n].down) for n in names if n in updates) for names in layers)
        if rank := padded(max(ranks)):
            downs, ups = zip(
                *(_join(names, updates, shapes, rank) for names in layers), strict=True
            )
            down, up = (_quantise(half, 8, pool, lambda _: None) for half in (downs, ups))
        changes[field] = Projection(getattr(network, field).matrix, down, up)
    return network._replace(**changes)


def _module_names(layer_count: int) -> dict[str, list[list[str]]]:
    """For each of the network's projections, and each layer: the modules that it joins."""
    return {
        field: [[f"model.layers.{layer}.{part}" for part in parts] for layer in range(layer_count)]
        for field, parts in _JOINED.items()
    } | {"head": [["lm_head"]]}


def _attention(source: PreTrainedModel) -> Attention:
    config, blocks = source.config, [layer.self_attn for layer in source.model.layers]
    size = blocks[0].head_dim
    norms = [n for one in blocks if hasattr(one, "q_norm") for n in (one.q_norm, one.k_norm)]
    return Attention(
        CacheShape(len(blocks), config.num_key_value_heads, size),
        group_size=config.num_attention_heads // config.num_key_value_heads,
        window=getattr(config, "sliding_window", None) or sys.maxsize // 2,
        head_norms=_norm_weights(norms, size).reshape(-1, 2, size),
        epsilon=float(config.rms_norm_eps),
    )


def _norm_weights(norms: Sequence[Any], width: int) -> Floats2:
    weights = aligned_zeros(len(norms), width)
    for row, norm in zip(weights, norms, strict=True):
        row[: len(norm.weight)] = _floats(norm.weight)
    return weights


def _join(
    names: list[str], updates: Mapping[str, LowRank], shapes: Mapping[str, Shape], rank: int
) -> tuple[list[_Linear], list[_Linear]]:
    """The two halves of one update for all these modules, each of which has its own ranks."""
    down = torch.zeros(rank, shapes[names[0]].inputs)
    ups = [torch.zeros(shapes[name].outputs, rank) for name in names]
    start = 0
    for name, up in zip(names, ups, strict=True):
        if update := updates.get(name):
            ranks = slice(start, start := start + len(update.down))
            # Ranks share their scales, so none may be large in one half and small in the other.
            lengths = update.down.norm(dim=1).clamp(min=1e-30)
            down[ranks], up[:, ranks] = update.down / lengths[:, None], update.up * lengths
    return [_Linear(down)], [_Linear(up) for up in ups]


def _quantise(
    layers: Sequence[list[_Linear]], bits: int, pool: Executor, report: Callable[[int], None]
) -> Matrix:
    columns = layers[0][0].weight.shape[1]
    group_count = -(-columns // (MOST_GROUPED_COLUMNS if bits == 8 else _INT4_GROUP_SIZE))
    group_size = padded(-(-columns // group_count), COLUMN_STEP)
    panel_bytes = BIAS_BYTES + -(-columns // group_size) * group_bytes(bits, group_size)
    panel_count = sum(padded(len(linear.weight)) for linear in layers[0]) // WIDTH
    panels = aligned_zeros(len(layers), panel_count, panel_bytes, dtype=np.int8)
    piece_rows = padded(-(-_PIECE_WEIGHTS // columns))

    def pack_piece(layer: int, first_panel: int, linear: _Linear, start: int) -> int:
        rows = linear.weight[start : start + piece_rows]
        bias = np.zeros(padded(len(rows)), np.float32)
        if linear.bias is not None:
            bias[: len(rows)] = _floats(linear.bias[start : start + piece_rows])
        target = panels[layer, first_panel + start // WIDTH :][: len(bias) // WIDTH]
        pack(_floats(rows), bias, target, bits, group_size, aligned_zeros(group_size, WIDTH))
        unmap(rows)
        return rows.numel()

    for layer, linears in enumerate(layers):
        pieces, first_panel = [], 0
        for linear in linears:
            starts = range(0, len(linear.weight), piece_rows)
            pieces += [pool.submit(pack_piece, layer, first_panel, linear, at) for at in starts]
            first_panel += padded(len(linear.weight)) // WIDTH
        report(sum(piece.result() for piece in pieces))
    return Matrix(panels, bits, group_size)


def _floats(tensor: Tensor) -> Floats2:
    """By numpy, since torch would start threads of its own from each of ours."""
    tensor = tensor.detach()
    if tensor.dtype == torch.bfloat16:
        bits = tensor.view(torch.uint16).numpy().astype(np.uint32, order="C")
        bits <<= 16
        return bits.view(np.float32)
    return np.ascontiguousarray(tensor.numpy(), np.float32)
