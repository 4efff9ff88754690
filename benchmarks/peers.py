"""What Talewright's speed is measured against. Each gives the time of one decoded token."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import torch

SAMPLING = {"do_sample": True, "top_k": 0, "top_p": 0.9, "temperature": 0.5}


class _Stopwatch:
    """A streamer. It is given the prompt, and then each token."""

    def __init__(self) -> None:
        self.times: list[float] = []

    def put(self, _: object) -> None:
        self.times.append(time.perf_counter())

    def end(self) -> None:
        pass


class Generate:
    """transformers' `generate()`, with Talewright's default samplers."""

    def __init__(self, network: Any) -> None:
        self._network = network

    def token_seconds(self, context: list[int], tokens: int) -> float:
        watch = _Stopwatch()
        self._write(context, tokens, streamer=watch, repetition_penalty=1.1, **SAMPLING)
        return (watch.times[-1] - watch.times[1]) / (tokens - 1)

    def greedy(self, context: list[int], tokens: int) -> list[int]:
        return self._write(context, tokens, do_sample=False)

    def _write(self, context: list[int], tokens: int, **options: object) -> list[int]:
        ids = torch.tensor([context], device=self._network.device)
        lengths = {"min_new_tokens": tokens, "max_new_tokens": tokens}
        written = self._network.generate(
            ids, attention_mask=torch.ones_like(ids), **lengths, **options
        )
        return list(written[0, len(context) :].tolist())


class BareLlamaCpp:
    """`llama_decode` in a loop. It samples nothing, and never looks at the logits."""

    def __init__(self, path: Path, window: int) -> None:
        import llama_cpp as llama

        self._llama = llama
        threads = torch.get_num_threads()
        options = llama.llama_context_default_params()
        options.n_ctx, options.n_threads, options.n_threads_batch = window, threads, threads
        self._quiet = llama.llama_log_callback(lambda *_: None)
        llama.llama_log_set(self._quiet, None)
        model = llama.llama_model_load_from_file(bytes(path), llama.llama_model_default_params())
        self._context = llama.llama_init_from_model(model, options)
        self._held: list[int] = []

    def token_seconds(self, context: list[int], tokens: int) -> float:
        memory = self._llama.llama_get_memory(self._context)
        kept = len(context) if context == self._held else 0
        self._llama.llama_memory_seq_rm(memory, 0, kept, -1)
        if not kept:
            self._decode(context)
        self._held, start = context, time.perf_counter()
        for token in context[:tokens]:
            self._decode([token])
        return (time.perf_counter() - start) / tokens

    def _decode(self, tokens: list[int]) -> None:
        ids = (self._llama.llama_token * len(tokens))(*tokens)
        batch = self._llama.llama_batch_get_one(ids, len(tokens))
        if status := self._llama.llama_decode(self._context, batch):
            raise RuntimeError(f"llama_decode returned {status}.")


def read_bytes_a_second(device: str = "cpu", size: int = 2**29) -> float:
    """The memory bandwidth: the best of a few sums over more than any cache holds."""
    block, times = torch.ones(size // 4, device=device), []
    for _ in range(10):
        start = time.perf_counter()
        block.sum().item()
        times.append(time.perf_counter() - start)
    return size / float(np.min(times))
