"""Transformers models behind `InferenceModel`: one class for each kind of memory."""

import copy
import inspect
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import DynamicCache, PreTrainedModel
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer
from transformers.pytorch_utils import Conv1D

from talewright.modeling.backends.lora import LowRank, Shape, read_adapters
from talewright.modeling.backends.torch_memory import advice_if_out_of_memory, release_memory
from talewright.modeling.backends.torch_sampling import TorchRow
from talewright.modeling.model import Adapter, InferenceModel, Rows, Slot, State
from talewright.modeling.tokenizer import Tokenizer

# Keys and values of each layer, [rows, heads, tokens, head size]. They are never written in
# place, so that slots can share them.
Layers = list[tuple[torch.Tensor, torch.Tensor]]

_CONTEXT_ADVICE = "Lower the context length or the number of candidates, or use a smaller model."


def wrap(name: str, network: PreTrainedModel, tokenizer: Tokenizer) -> InferenceModel[Any]:
    """Choose the class by what the network keeps after reading one token."""
    general = RecurrentModel(name, network, tokenizer)
    probe: Slot[dict[str, Any]] = Slot()
    general.evaluate([probe], [[tokenizer.start_id]])
    cache: Any = (probe.state or {}).get("cache")
    only_keys_and_values = type(cache) is DynamicCache and all(
        type(layer) in (DynamicLayer, DynamicSlidingWindowLayer) and layer.is_initialized
        for layer in cache.layers
    )
    return AttentionModel(name, network, tokenizer) if only_keys_and_values else general


class HFModel(InferenceModel[State]):
    """What every way of running a transformers network shares. Subclasses work in tensors."""

    def __init__(self, name: str, network: PreTrainedModel, tokenizer: Tokenizer) -> None:
        self.name = name
        self.network = network
        self.tokenizer = tokenizer
        self.device = network.device.type
        self.samples_on_device = self.device != "cpu"
        config = network.config.get_text_config(decoder=True)
        self.max_window = getattr(config, "max_position_embeddings", None)
        self.piece_tokens = 256 if self.device == "cpu" else 1024
        # Noted now, because a subclass may take the weights away from the network.
        self._linear_shapes = _linear_shapes(network)

    def evaluate(self, slots: Sequence[Slot[State]], tokens: Sequence[list[int]]) -> Rows:
        with self._running():
            return self._as_rows(self._evaluate(slots, tokens))

    def evaluate_each(self, slot: Slot[State], tokens: list[int]) -> Rows:
        with self._running():
            return self._as_rows(self._evaluate_each(slot, tokens))

    def embed(self, tokens: list[int]) -> NDArray[np.float32]:
        with self._running():
            mean = self._hidden_states(tokens).float().mean(0)
            return torch.nn.functional.normalize(mean, dim=0).cpu().numpy()

    def set_adapters(self, adapters: Sequence[Adapter]) -> None:
        with self._running("Use fewer LoRAs, or a smaller model."):
            self._apply(read_adapters(adapters, self._linear_shapes))

    def close(self) -> None:
        """Subclasses drop their own tensors first."""
        self.network = None
        release_memory()

    @abstractmethod
    def _evaluate(self, slots: Sequence[Slot[State]], tokens: Sequence[list[int]]) -> torch.Tensor:
        """As `evaluate`, with the logits left on the device: [slots, vocabulary]."""

    @abstractmethod
    def _evaluate_each(self, slot: Slot[State], tokens: list[int]) -> torch.Tensor:
        """As `evaluate_each`, with the logits left on the device: [tokens, vocabulary]."""

    @abstractmethod
    def _hidden_states(self, tokens: list[int]) -> torch.Tensor:
        """A fresh read, as far as the final norm: [tokens, hidden size]."""

    @abstractmethod
    def _apply(self, updates: Mapping[str, LowRank]) -> None:
        """Use these, by module name, in place of all before. They come in float32 on the CPU."""

    @contextmanager
    def _running(self, advice: str = _CONTEXT_ADVICE) -> Iterator[None]:
        with torch.inference_mode(), advice_if_out_of_memory(advice):
            yield

    def _as_rows(self, logits: torch.Tensor) -> Rows:
        if self.samples_on_device:
            # A copy, because a CUDA graph writes every step's logits to the same place.
            return [TorchRow(row) for row in logits.to(torch.float32, copy=True)]
        return logits.float().cpu().numpy()


def _linear_shapes(network: PreTrainedModel) -> dict[str, Shape]:
    shapes = {}
    for name, module in network.named_modules():
        if isinstance(module, torch.nn.Linear):
            shapes[name] = Shape(module.out_features, module.in_features)
        elif isinstance(module, Conv1D):
            shapes[name] = Shape(module.nf, module.nx)
    return shapes


class GeneralModel(HFModel[State]):
    """Runs the network's own `forward`."""

    def __init__(self, name: str, network: PreTrainedModel, tokenizer: Tokenizer) -> None:
        super().__init__(name, network, tokenizer)
        self._arguments = inspect.signature(network.forward).parameters

    def _evaluate_each(self, slot: Slot[State], tokens: list[int]) -> torch.Tensor:
        return torch.cat([self._evaluate([slot], [[token]]) for token in tokens])

    def _hidden_states(self, tokens: list[int]) -> torch.Tensor:
        ids = torch.tensor([tokens], device=self.network.device)
        return self.network.base_model(input_ids=ids).last_hidden_state[0]  # type: ignore[no-any-return]

    def _apply(self, updates: Mapping[str, LowRank]) -> None:
        raise NotImplementedError

    def _forward(self, tokens: Sequence[list[int]], **arguments: Any) -> Any:
        if "logits_to_keep" in self._arguments:
            arguments["logits_to_keep"] = 1
        ids = torch.tensor(tokens, device=self.network.device)
        return self.network(input_ids=ids, use_cache=True, **arguments)


class _Batch(NamedTuple):
    rows: list[Layers]
    """Each slot's view of `layers`, less its padding."""
    layers: Layers


class AttentionModel(GeneralModel[Layers]):
    """Remembers keys and values for every token, so a slot can be cut anywhere.

    Sliding-window layers keep all their tokens too, and the attention mask hides the old ones.
    """

    can_resume = True
    _last_batch = _Batch([], [])

    def fork(self, slot: Slot[Layers], length: int) -> Slot[Layers]:
        if not (length and slot.state):
            return Slot()
        layers = [(keys[:, :, :length], values[:, :, :length]) for keys, values in slot.state]
        return Slot(slot.tokens[:length], layers)

    def _evaluate(self, slots: Sequence[Slot[Layers]], tokens: Sequence[list[int]]) -> torch.Tensor:
        lengths = {len(slot.tokens) for slot in slots}
        can_pad = "position_ids" in self._arguments and 0 not in lengths
        if len(lengths) == 1 or can_pad:
            return self._evaluate_together(slots, tokens)
        pairs = zip(slots, tokens, strict=True)
        return torch.cat([self._evaluate_together([slot], [new]) for slot, new in pairs])

    def _evaluate_together(
        self, slots: Sequence[Slot[Layers]], tokens: Sequence[list[int]]
    ) -> torch.Tensor:
        longest = max(len(slot.tokens) for slot in slots)
        pads = [longest - len(slot.tokens) for slot in slots]
        arguments = {}
        if any(pads):
            device = self.network.device
            columns = torch.arange(longest + len(tokens[0]), device=device)
            positions = columns - torch.tensor(pads, device=device)[:, None]
            arguments = {"attention_mask": positions >= 0, "position_ids": positions[:, longest:]}

        cache = _as_cache(self._stack([slot.state or [] for slot in slots], pads))
        logits = self._forward(tokens, cache=cache, **arguments).logits[:, -1]

        layers: Layers = [(keys, values) for keys, values, _ in cache]
        rows = [
            [
                (keys[row : row + 1, :, pad:], values[row : row + 1, :, pad:])
                for keys, values in layers
            ]
            for row, pad in enumerate(pads)
        ]
        self._last_batch = _Batch(rows, layers)
        for slot, new, state in zip(slots, tokens, rows, strict=True):
            slot.tokens += new
            slot.state = state
        return logits  # type: ignore[no-any-return]

    def _stack(self, rows: list[Layers], pads: list[int]) -> Layers:
        """The rows as one batch, padded on the left. From token to token, that is the last one."""
        if len(rows) == 1:
            return rows[0]
        if list(map(id, rows)) == list(map(id, self._last_batch.rows)):
            return self._last_batch.layers

        def stack(tensors: Sequence[torch.Tensor]) -> torch.Tensor:
            pairs = zip(tensors, pads, strict=True)
            return torch.cat([torch.nn.functional.pad(t, (0, 0, pad, 0)) for t, pad in pairs])

        return [
            (stack([keys for keys, _ in layer]), stack([values for _, values in layer]))
            for layer in zip(*rows, strict=True)
        ]


def _as_cache(layers: Layers) -> DynamicCache:
    """Wrap the tensors as they are. Passing them to the constructor would copy them."""
    cache = DynamicCache()
    for keys, values in layers:
        layer = DynamicLayer()
        layer.lazy_initialization(keys, values)
        layer.keys, layer.values = keys, values
        cache.layers.append(layer)
    return cache


class RecurrentModel(GeneralModel[dict[str, Any]]):
    """Any other network. Its state only moves forward, and one token at a time."""

    can_resume = False
    # The last is what the code that some models bring along still calls it.
    _STATE_NAMES = ("cache", "state", "past_key_values")

    def fork(self, slot: Slot[dict[str, Any]], length: int) -> Slot[dict[str, Any]]:
        if length != len(slot.tokens):
            raise ValueError("A recurrent slot cannot be cut short.")
        with torch.inference_mode():
            return copy.deepcopy(slot)

    def _evaluate(
        self, slots: Sequence[Slot[dict[str, Any]]], tokens: Sequence[list[int]]
    ) -> torch.Tensor:
        return torch.cat([self._step(slot, new) for slot, new in zip(slots, tokens, strict=True)])

    def _step(self, slot: Slot[dict[str, Any]], new: list[int]) -> torch.Tensor:
        # Taken out first: the network changes it in place, so a failure would leave it half done.
        state, slot.state = slot.state, None
        if state and len(new) == 1:
            output = self._forward([new], **state)
        else:
            output = self._forward([slot.tokens + new])
        slot.tokens += new
        slot.state = {
            name: value
            for name, value in output.items()
            if name in self._STATE_NAMES and name in self._arguments
        }
        return output.logits[:, -1]  # type: ignore[no-any-return]
