"""The fused pass against transformers' own, on tiny random networks."""

import copy

import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from talewright.modeling.backends.fused import fuse, understands
from talewright.modeling.model import Slot
from tests.support.scripted import ByteTokenizer

SIZES = {
    "vocab_size": 1024,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 2048,
    "initializer_range": 0.15,
}
STRETCHED = {"rope_theta": 1e4, "factor": 4.0, "original_max_position_embeddings": 512}
LLAMA3 = {"rope_type": "llama3", "low_freq_factor": 1.0, "high_freq_factor": 4.0, **STRETCHED}
UNDERSTOOD = {
    "llama": ("llama", {}),
    "tied": ("llama", {"tie_word_embeddings": True}),
    "biases": ("llama", {"attention_bias": True, "mlp_bias": True}),
    "ungrouped": ("llama", {"num_key_value_heads": 4}),
    "linear": ("llama", {"rope_parameters": {"rope_type": "linear", "factor": 4.0}}),
    "llama3": ("llama", {"rope_parameters": LLAMA3}),
    "yarn": ("qwen2", {"rope_parameters": {"rope_type": "yarn", **STRETCHED}}),
    "nemo": ("mistral", {"sliding_window": None, "head_dim": 8}),
    "sliding": ("mistral", {"sliding_window": 6}),
    "qwen2": ("qwen2", {}),
    "qwen3": ("qwen3", {"head_dim": 32}),
}


def tiny_network(kind="llama", **settings):
    torch.manual_seed(0)
    config = AutoConfig.for_model(kind, **copy.deepcopy(SIZES | settings))
    network = AutoModelForCausalLM.from_config(config).eval()
    for weight in network.parameters():
        if weight.ndim == 1:  # Biases start at zero and norms at one, which would hide a mix-up.
            weight.data += 0.3 * torch.randn_like(weight)
    return network


def tiny(name="llama", *, int8=False, **settings):
    """The fused model, and a copy of its network that it has never touched."""
    kind, own = UNDERSTOOD[name]
    network = tiny_network(kind, **own, **settings)
    assert understands(network)
    return fuse(name, copy.deepcopy(network), ByteTokenizer(), int8=int8), network


def fresh_logits(network, tokens):
    with torch.inference_mode():
        return (
            network(torch.tensor([tokens], device=network.device)).logits[0].float().cpu().numpy()
        )


def advance(model, network, slots, tokens, atol=2e-4):
    for slot, row in zip(slots, model.evaluate(slots, tokens), strict=True):
        expected = fresh_logits(network, slot.tokens)[-1]
        np.testing.assert_allclose(np.asarray(row), expected, atol=atol)


@pytest.mark.parametrize("int8", [False, True])
@pytest.mark.parametrize("name", UNDERSTOOD)
def test_reading_stepping_and_undoing_equal_a_fresh_read(name, int8):
    model, network = tiny(name, int8=int8)
    atol = 0.4 if int8 else 2e-4
    slot = Slot()
    for piece in (b"The mill turns slowly in the", b" wind", b".", b" "):
        advance(model, network, [slot], [list(piece)], atol)
    slots = [slot, model.fork(slot, 9), model.fork(slot, 30), Slot()]
    for step in range(3):
        advance(model, network, slots, [[step + 10 * row] for row in range(4)], atol)
    advance(model, network, slots[1:], [[1, 2], [3, 4], [5, 6]], atol)
