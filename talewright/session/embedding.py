"""Embeddings for a front end, from the loaded model."""

from collections.abc import Sequence
from dataclasses import dataclass
from threading import Event

import numpy as np
from numpy.typing import NDArray

from talewright.errors import ConflictError, TokenOverflowError, UnavailableError
from talewright.session.loader import LoadedModel
from talewright.settings import Settings

MAX_TOTAL_TOKENS = 300_000

Input = str | list[int]


@dataclass(frozen=True)
class Embeddings:
    model: str
    vectors: list[NDArray[np.float32]]
    prompt_tokens: int


def embed(
    inputs: Sequence[Input], loaded: LoadedModel, settings: Settings, abort: Event
) -> Embeddings:
    """Every input is checked before the first is read."""
    if not loaded.model.has_logits:
        raise ConflictError("A model on another server gives no embeddings here. Ask that server.")
    texts, total_tokens = [], 0
    for index, one in enumerate(inputs):
        texts.append(_tokens(index, one, loaded, settings))
        total_tokens += len(texts[-1])
        if total_tokens > MAX_TOTAL_TOKENS:
            raise TokenOverflowError(
                f"The inputs have more than {MAX_TOTAL_TOKENS} tokens in all. Send fewer at a time."
            )
    vectors = []
    for tokens in texts:
        if abort.is_set():
            raise UnavailableError("Talewright is shutting down.")
        vectors.append(loaded.model.embed(tokens))
    return Embeddings(loaded.model.name, vectors, total_tokens)


def _tokens(index: int, one: Input, loaded: LoadedModel, settings: Settings) -> list[int]:
    tokenizer, window = loaded.model.tokenizer, loaded.whole_window(settings)
    tokens = tokenizer.with_start(tokenizer.encode(one)) if isinstance(one, str) else one
    if len(tokens) > window:
        can_grow = window != loaded.max_window
        raise TokenOverflowError(
            f"Input {index} has {len(tokens)} tokens, and the window holds {window}. Split it"
            + (", or raise the context length (max_context_length)." if can_grow else ".")
        )
    if max(tokens) >= tokenizer.size:
        raise ConflictError(
            f"Input {index} has the token {max(tokens)}, and those of {loaded.model.name} end at "
            f"{tokenizer.size - 1}. Send text, or tokens of this model."
        )
    return tokens
