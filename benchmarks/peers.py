"""What Talewright's speed is measured against. Each reads a context once, and rewinds to it."""

import time
from pathlib import Path
from typing import Any, Protocol

import torch

SAMPLING = {"do_sample": True, "top_k": 0, "top_p": 0.9, "temperature": 0.5}
_LOG_CALLBACKS: list[Any] = []


class Peer(Protocol):
    name: str

    def read(self, context: list[int]) -> None:
        """Read this from nothing, in place of any context before."""

    def token_seconds(self, tokens: int) -> float:
        """The mean time of so many tokens after the context."""

    def close(self) -> None: ...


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

    name = "generate()"

    def __init__(self, network: Any) -> None:
        self._network = network
        self._cache: Any = None

    def read(self, context: list[int]) -> None:
        self._ids = torch.tensor([context], device=self._network.device)
        # `generate()` needs a token of its own to begin with.
        with torch.no_grad():
            self._cache = self._network(self._ids[:, :-1], logits_to_keep=1).cache

    def token_seconds(self, tokens: int) -> float:
        watch = _Stopwatch()
        self._write(tokens, streamer=watch, repetition_penalty=1.1, **SAMPLING)
        return (watch.times[-1] - watch.times[1]) / (tokens - 1)

    def greedy(self, tokens: int) -> list[int]:
        return self._write(tokens, do_sample=False)

    def close(self) -> None:
        self._network = self._cache = None

    def _write(self, tokens: int, **options: object) -> list[int]:
        ids, lengths = self._ids, {"min_new_tokens": tokens, "max_new_tokens": tokens}
        mask = torch.ones_like(ids)
        written = self._network.generate(
            ids, attention_mask=mask, cache=self._cache, **lengths, **options
        )
        self._cache.crop(-tokens)
        return list(written[0, ids.shape[1] :].tolist())


class BareLlamaCpp:
    """`llama_decode` in a loop. It samples nothing, and never looks at the logits."""

    def __init__(self, path: Path, window: int, threads: int, *, flash_attention: bool) -> None:
        import llama_cpp as llama

        self.name = f"llama.cpp {'with' if flash_attention else 'without'} flash attention"
        self._llama = llama
        options = llama.llama_context_default_params()
        options.n_ctx, options.n_threads, options.n_threads_batch = window, threads, threads
        options.flash_attn_type = (
            llama.LLAMA_FLASH_ATTN_TYPE_ENABLED
            if flash_attention
            else llama.LLAMA_FLASH_ATTN_TYPE_DISABLED
        )
        # The library keeps only the address, and may log for as long as the process lives.
        if not _LOG_CALLBACKS:
            _LOG_CALLBACKS.append(llama.llama_log_callback(lambda *_: None))
        llama.llama_log_set(_LOG_CALLBACKS[0], None)
        defaults = llama.llama_model_default_params()
        self._model = llama.llama_model_load_from_file(bytes(path), defaults)
        self._context = self._model and llama.llama_init_from_model(self._model, options)
        if not self._context:
            raise RuntimeError(f"llama.cpp could not load {path}.")
        self._held: list[int] = []

    def read(self, context: list[int]) -> None:
        self._rewind(0)
        self._decode(context)
        self._held = context

    def token_seconds(self, tokens: int) -> float:
        self._rewind(len(self._held))
        start = time.perf_counter()
        for token in self._held[:tokens]:
            self._decode([token])
        return (time.perf_counter() - start) / tokens

    def close(self) -> None:
        self._llama.llama_free(self._context)
        self._llama.llama_model_free(self._model)

    def _rewind(self, length: int) -> None:
        self._llama.llama_memory_seq_rm(self._llama.llama_get_memory(self._context), 0, length, -1)

    def _decode(self, tokens: list[int]) -> None:
        ids = (self._llama.llama_token * len(tokens))(*tokens)
        batch = self._llama.llama_batch_get_one(ids, len(tokens))
        if status := self._llama.llama_decode(self._context, batch):
            raise RuntimeError(f"llama_decode returned {status}.")
