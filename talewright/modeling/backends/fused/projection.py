"""Linear modules that read the same input, joined into one product."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from talewright.modeling.backends.fused.int8 import Int8Matrix
from talewright.modeling.backends.fused.pages import unmap
from talewright.modeling.backends.lora import LowRank

# For few tokens, MKL may keep a product on one thread and stream the weights more than once. A
# batch of narrow strips is shared among the threads, and each strip stays in their cache.
_STRIP = 32
_MOST_STRIPPED_TOKENS = 128
_MOST_COLUMN_TOKENS = 16
"""So few are quicker as columns to the right of the weights."""


class FloatMatrix:
    """Takes over the weights of `modules`, which are left with views of it."""

    def __init__(self, modules: Sequence[Any]) -> None:
        self._weight: Tensor = modules[0].weight.data
        if len(modules) > 1:
            self._weight = torch.cat([module.weight.data for module in modules])
            views = torch.split(self._weight, [module.out_features for module in modules])
            for module, view in zip(modules, views, strict=True):
                unmap(module.weight.data)
                module.weight.data = view
        self._strips = None
        output_size, input_size = self._weight.shape
        if self._weight.is_cpu and self._weight.dtype == torch.float32 and not output_size % _STRIP:
            self._strips = self._weight.view(-1, _STRIP, input_size)

    def multiply(self, inputs: Tensor) -> Tensor:
        token_count = inputs.shape[0]
        if self._strips is None or token_count > _MOST_STRIPPED_TOKENS:
            return nn.functional.linear(inputs, self._weight)
        strip_count = self._strips.shape[0]
        if token_count <= _MOST_COLUMN_TOKENS:
            columns = torch.bmm(self._strips, inputs.T.expand(strip_count, -1, -1))
            return columns.view(-1, token_count).T.contiguous()
        outputs = torch.bmm(inputs.expand(strip_count, -1, -1), self._strips.mT)
        return outputs.transpose(0, 1).reshape(token_count, -1)


def quantise(modules: Sequence[Any]) -> Int8Matrix:
    """Takes away the weights of `modules`, which are left with their shapes alone."""
    matrix = Int8Matrix([module.weight.data for module in modules])
    for module in modules:
        module.weight = nn.Parameter(module.weight.to("meta"))
    return matrix


class Projection:
    """The outputs of several modules side by side, each with its bias and its adapters."""

    def __init__(self, network: nn.Module, names: list[str], int8: bool) -> None:
        modules: list[Any] = [network.get_submodule(name) for name in names]
        self.matrix = quantise(modules) if int8 else FloatMatrix(modules)
        self._bias = None
        if modules[0].bias is not None:
            self._bias = torch.cat([module.bias.data for module in modules])
        self._columns: dict[str, slice] = {}
        start = 0
        for name, module in zip(names, modules, strict=True):
            self._columns[name] = slice(start, start := start + module.out_features)
        self._updates: list[tuple[slice, LowRank]] = []

    def __call__(self, inputs: Tensor) -> Tensor:
        outputs = self.matrix.multiply(inputs)
        if self._bias is not None:
            outputs += self._bias
        for columns, (down, up) in self._updates:
            outputs[:, columns].addmm_(inputs @ down.T, up.T)
        return outputs

    def adapt(self, updates: Mapping[str, LowRank]) -> None:
        self._updates = [
            (columns, updates[name]) for name, columns in self._columns.items() if name in updates
        ]
