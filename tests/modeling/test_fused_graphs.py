"""Recorded steps. On the CPU a trace stands in for the CUDA graph.

Like a graph, it is bound to the tensors and shapes that it saw, runs none of our Python again,
and refuses a step that reads a tensor's value on the host.
"""

import copy
import random

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

from talewright.modeling.backends.fused import fuse
from talewright.modeling.backends.fused.model import FusedModel
from talewright.modeling.backends.fused.pool import BLOCK_CELLS
from tests.modeling.tiny_llamas import (
    advance,
    low_rank_updates,
    merged,
    read,
    tiny_network,
    wander,
    words,
)
from tests.support.scripted import ByteTokenizer

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="Needs a CUDA device.")


def recorded_by(record, network):
    return FusedModel("", copy.deepcopy(network), ByteTokenizer(), int8=False, record=record)


def trace(run):
    return make_fx(lambda: run())()


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def recording(request, caplog):
    network = tiny_network("qwen3", head_dim=32)
    if request.param == "cuda":
        yield fuse("", copy.deepcopy(network).cuda(), ByteTokenizer()), network
    else:
        yield recorded_by(trace, network), network
    assert "without CUDA graphs" not in str(caplog.get_records("call"))


def test_one_recording_serves_every_step_until_the_pool_grows(recording):
    model, network = recording
    slot, seen = read(model, words(BLOCK_CELLS - 4)), []
    for token in range(8):
        advance(model, network, [slot], [[token]])
        seen += slot.state.pool.recordings.values()
    assert seen == [seen[0]] * 4 + [seen[4]] * 4
    assert seen[0] is not seen[4]
    # The first shape again, in a pool that has moved since it was recorded.
    advance(model, network, [slot := model.fork(slot, 240)], [[9]])
    advance(model, network, [slot], [words(20)])


def test_replays_follow_forks_and_candidates(recording):
    wander(*recording, random.Random(2), moves=12)


def test_a_change_of_adapters_is_recorded_anew(recording):
    model, network = recording
    slot = read(model, words(20))
    model.evaluate([slot], [[1]])
    # The head alone, which leaves the cached keys valid.
    updates = {"lm_head": low_rank_updates(network)["lm_head"]}
    model._apply(updates)
    advance(model, merged(network, updates), [slot], [[2]])


def test_a_failure_to_record_is_logged_once_and_the_steps_go_on(caplog):
    def refuse(run):
        run()
        raise RuntimeError("operation not permitted when stream is capturing")

    network = tiny_network()
    model = recorded_by(refuse, network)
    slot = read(model, words(20))
    advance(model, network, [slot], [[1]])
    advance(model, network, [slot, model.fork(slot, 9)], [[2], [3]])
    assert caplog.text.count("without CUDA graphs") == 1


@needs_gpu
@pytest.mark.parametrize(("dtype", "atol"), [(torch.bfloat16, 0.3), (torch.float16, 0.05)])
def test_half_precision_and_the_shift_on_a_gpu(dtype, atol, caplog):
    network = tiny_network(num_hidden_layers=1, dtype=dtype).cuda()
    model = fuse("", copy.deepcopy(network), ByteTokenizer())
    slot = read(model, words(300))
    slots = [slot, model.shift(slot, 100, 300, model.fork(slot, 16))]
    for token in range(4):
        advance(model, network, slots, [[token], [token]], atol)
    assert "without CUDA graphs" not in caplog.text
