"""Short steps as CUDA graphs. Launching its kernels one by one takes longer than a step itself."""

import logging
from collections.abc import Callable
from functools import cache, partial

import torch
from torch import Tensor

from talewright.modeling.backends.fused.decoder import Decoder, Step
from talewright.modeling.backends.fused.pool import Pool, whole_blocks

log = logging.getLogger(__name__)

Run = Callable[[], Tensor]
Recorder = Callable[[Run], Run]

MOST_RECORDED_TOKENS = 16
_RECORDINGS_PER_POOL = 16


class Replayer:
    """Records each shape of step once for a pool, and replays it with new inputs from then on."""

    def __init__(self, decoder: Decoder, record: Recorder) -> None:
        self._decoder = decoder
        self._record: Recorder | None = record

    def logits(self, step: Step, pool: Pool) -> Tensor:
        """After each token of `step`. The next replay may overwrite them."""
        token_count, span = step.visible.shape
        shape = (token_count, whole_blocks(span))
        if shape not in pool.recordings:
            if len(pool.recordings) == _RECORDINGS_PER_POOL:
                del pool.recordings[next(iter(pool.recordings))]
            pool.recordings[shape] = self._prepare(step, shape, pool)
        return pool.recordings[shape](step)

    def _prepare(self, step: Step, shape: tuple[int, int], pool: Pool) -> Callable[[Step], Tensor]:
        inputs = Step(torch.empty_like(step.ids), step.visible.new_empty(shape))
        # Recording runs the step too. With its real inputs, that writes to no cell but its own.
        _fill(inputs, step)
        run: Run = partial(self._decoder.logits, inputs, pool.layers)
        if self._record:
            try:
                run = self._record(run)
            except RuntimeError as error:
                log.warning("Going on without CUDA graphs, which is slower: %s", error)
                self._record = None

        def replay(step: Step) -> Tensor:
            _fill(inputs, step)
            return run()

        return replay


def _fill(inputs: Step, step: Step) -> None:
    inputs.ids.copy_(step.ids)
    inputs.visible.zero_()[:, : step.visible.shape[1]] = step.visible


def record_cuda_graph(device: torch.device, run: Run) -> Run:
    graph, stream = torch.cuda.CUDAGraph(), _recording_stream(device)
    torch.cuda.synchronize(device)
    # This also restores the stream after a failed capture, which `torch.cuda.graph` does not.
    with torch.cuda.device(device), torch.cuda.stream(stream):
        run()  # The libraries set themselves up on first use, which cannot be recorded.
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            outputs = run()

    def replay() -> Tensor:
        graph.replay()
        return outputs

    return replay


@cache
def _recording_stream(device: torch.device) -> torch.cuda.Stream:
    """Always the same one, because cuBLAS keeps a workspace for every stream that it has seen."""
    return torch.cuda.Stream(device)  # type: ignore[no-untyped-call]
