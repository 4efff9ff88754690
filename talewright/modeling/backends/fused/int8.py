"""Weights of one byte each, multiplied with inputs that stay in float32. For the CPU.

Rounding the inputs too is what ruins perplexity, and torch's own weight-only product is hardly
quicker than float32. But a product is a weighted sum of the transposed matrix's rows, and torch
has a quick kernel that sums rows of bytes: the one for bags of embeddings.
"""

from collections.abc import Sequence
from functools import lru_cache

import torch
from torch import Tensor

from talewright.modeling.backends.fused.pages import unmap

_STRIP = 64
"""Outputs whose sums fit the processor's registers. They share a scale and offset per input."""

_MOST_SUMMED_TOKENS = 16
"""Each token is a pass of its own. Beyond this many, it pays to widen the weights to floats."""

# How much is handled at once. The kernel needs an index for each row that it sums. Widened
# weights should stay in the processor's cache, and under the 32 MB above which malloc fetches
# fresh pages every time.
_SUMMED_WEIGHTS = 2**23
_WIDENED_WEIGHTS, _WIDENED_STRIPS = 2**22, 12


class Int8Matrix:
    def __init__(self, weights: Sequence[Tensor]) -> None:
        """The rows of `weights`, one after another. They must not be used again."""
        self._output_size, input_size = sum(map(len, weights)), weights[0].shape[1]
        # [strips, inputs, a byte for each output and then two floats]
        self._strips = torch.empty(
            -(-self._output_size // _STRIP), input_size, _STRIP + 8, dtype=torch.uint8
        )
        strip_weights = input_size * _STRIP
        self._summed = torch.split(self._strips, max(1, _SUMMED_WEIGHTS // strip_weights))
        self._widened = torch.split(
            self._strips, max(1, min(_WIDENED_STRIPS, _WIDENED_WEIGHTS // strip_weights))
        )
        whole = torch.cat(list(weights)) if len(weights) > 1 else weights[0]
        pieces = torch.split(whole, len(self._widened[0]) * _STRIP)
        for strips, rows in zip(self._widened, pieces, strict=True):
            strips.copy_(_quantise(rows))
            unmap(rows)
        for weight in weights:
            unmap(weight)

    def multiply(self, inputs: Tensor) -> Tensor:
        if inputs.shape[0] <= _MOST_SUMMED_TOKENS:
            parts = [_sum_rows(strips, inputs) for strips in self._summed]
        else:
            parts = [inputs @ _widen(strips) for strips in self._widened]
        outputs = torch.cat(parts, 1) if len(parts) > 1 else parts[0]
        return outputs[:, : self._output_size]

    def rows(self, indices: Tensor) -> Tensor:
        """The matrix as a table of embeddings."""
        strips = indices // _STRIP
        scales, offsets = self._strips[:, :, _STRIP:].view(torch.float32)[strips].unbind(2)
        return torch.addcmul(offsets, self._strips[strips, :, indices % _STRIP], scales)


def _quantise(rows: Tensor) -> Tensor:
    padded = torch.nn.functional.pad(rows.float(), (0, 0, 0, -len(rows) % _STRIP))
    strips = padded.reshape(-1, _STRIP, rows.shape[1]).mT.contiguous()
    return torch.ops.quantized.embedding_bag_byte_prepack(strips)  # type: ignore[no-any-return]


def _sum_rows(strips: Tensor, inputs: Tensor) -> Tensor:
    """[tokens, outputs]. All tokens pass over a strip while it is in the processor's cache."""
    strip_count, (token_count, input_size) = strips.shape[0], inputs.shape
    factors = inputs.expand(strip_count, -1, -1).contiguous().view(-1)
    sums = _sum_bags(strips, *_strip_bags(strip_count, input_size, token_count), factors)
    if token_count > 1:
        sums = sums.view(strip_count, token_count, _STRIP).transpose(0, 1)
    return sums.reshape(token_count, -1)


def _widen(strips: Tensor) -> Tensor:
    """[inputs, outputs] in float32."""
    strip_count, input_size, _ = strips.shape
    return _sum_bags(strips, *_single_bags(strip_count, input_size)).view(input_size, -1)


def _sum_bags(
    strips: Tensor, indices: Tensor, bounds: Tensor, factors: Tensor | None = None
) -> Tensor:
    return torch.ops.quantized.embedding_bag_byte_rowwise_offsets.default(  # type: ignore[no-any-return]
        strips.flatten(0, 1), indices, bounds, per_sample_weights=factors, include_last_offset=True
    )


def forget_bags() -> None:
    _strip_bags.cache_clear()
    _single_bags.cache_clear()


@lru_cache(maxsize=24)
def _strip_bags(strip_count: int, input_size: int, token_count: int) -> tuple[Tensor, Tensor]:
    """A bag for each strip and token, with all the rows of that strip."""
    rows = torch.arange(strip_count * input_size, dtype=torch.int32).view(strip_count, 1, -1)
    indices = rows.repeat(1, token_count, 1).flatten()
    return indices, torch.arange(0, len(indices) + 1, input_size, dtype=torch.int32)


@lru_cache(maxsize=24)
def _single_bags(strip_count: int, input_size: int) -> tuple[Tensor, Tensor]:
    """A bag for each row, in the order that puts the strips side by side."""
    bounds = torch.arange(strip_count * input_size + 1, dtype=torch.int32)
    return bounds[:-1].view(strip_count, -1).T.flatten(), bounds
