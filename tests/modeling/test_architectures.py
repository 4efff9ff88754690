"""Tiny random networks of each kind: whatever the cache does, the logits equal a fresh read."""

from threading import Event

import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from talewright.errors import OutOfMemoryError
from talewright.modeling.backends.hf_models import wrap
from talewright.modeling.cache import ContextCache
from talewright.modeling.model import Slot
from tests.support.scripted import ByteTokenizer

SIZES = {"vocab_size": 1024, "hidden_size": 32, "num_hidden_layers": 2, "initializer_range": 0.2}
HEADS = {"num_attention_heads": 4, "num_key_value_heads": 2, "intermediate_size": 64}
ARCHITECTURES = {
    "llama": (True, HEADS),
    "gpt2": (True, {"n_head": 4}),
    "bloom": (True, {"n_head": 4}),  # takes no position ids
    "mistral": (True, {**HEADS, "sliding_window": 6}),
    "gemma2": (True, {**HEADS, "sliding_window": 6, "head_dim": 8}),
    "mamba": (False, {}),
    "rwkv": (False, {}),
    "lfm2": (False, {**HEADS, "layer_types": ["conv", "full_attention"]}),
    "openai-gpt": (False, {"n_head": 4}),  # keeps no cache at all
}


def tiny(kind):
    torch.manual_seed(0)
    config = AutoConfig.for_model(kind, **SIZES, **ARCHITECTURES[kind][1])
    return wrap(kind, AutoModelForCausalLM.from_config(config).eval(), ByteTokenizer())


def assert_fresh(model, tokens, logits):
    with torch.inference_mode():
        fresh = model.network(torch.tensor([tokens])).logits[0, -1].numpy()
    np.testing.assert_allclose(logits, fresh, atol=1e-3)


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_a_reused_cache_equals_a_fresh_read(kind):
    model = tiny(kind)
    model.piece_tokens = 7
    assert model.can_resume == ARCHITECTURES[kind][0]
    cache = ContextCache(model)
    for text in [b"Log: the boat is red. It", b"Log: the boat is blue", b"Log: my horse is"]:
        reading = cache.read(list(text), Event())
        cache.keep([reading.slot])
        assert_fresh(model, list(text), reading.logits)


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_slots_of_unequal_length_step_together(kind):
    model = tiny(kind)
    short, long = (
        ContextCache(model).read(list(text), Event()).slot for text in (b"Fog", b"The mill turns")
    )
    twin = model.fork(long, len(long.tokens))
    for step, slots in enumerate(
        [[short, long, twin]] * 3 + [[twin, short], [short], [long, twin]]
    ):
        rows = model.evaluate(slots, [[10 * step + row] for row in range(len(slots))])
        for slot, logits in zip(slots, rows, strict=True):
            assert_fresh(model, slot.tokens, logits)


def test_running_out_of_memory_gives_advice_and_leaves_the_slot_usable():
    model, slot = tiny("llama"), Slot()
    model.evaluate([slot], [[1, 2]])
    greedy = model.network.lm_head.register_forward_hook(lambda *_: torch.empty(2**55))
    with pytest.raises(OutOfMemoryError, match="Lower the context length"):
        model.evaluate([slot], [[3]])
    greedy.remove()
    assert_fresh(model, [1, 2, 4], model.evaluate([slot], [[4]])[0])
