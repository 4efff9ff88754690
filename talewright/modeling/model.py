"""The little that a backend must do. The loop, samplers and stoppers sit above it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from talewright.modeling.tokenizer import Tokenizer

Logits = NDArray[np.float32]
State = TypeVar("State")


@dataclass(eq=False)
class Slot(Generic[State]):
    """One text that the model has read, and what the backend remembers of it."""

    tokens: list[int] = field(default_factory=list)
    state: State | None = None


class InferenceModel(ABC, Generic[State]):
    name: str
    device: str
    tokenizer: Tokenizer

    max_window: int | None
    """The most tokens that a slot can hold, where the architecture has a limit."""

    can_resume: bool
    """Whether a slot can be cut short and read on from there. Recurrent models cannot."""

    piece_tokens: int
    """How much of a prompt to read between two checks for an abort."""

    @abstractmethod
    def evaluate(self, slots: Sequence[Slot[State]], tokens: Sequence[list[int]]) -> Logits:
        """Append `tokens[i]` to `slots[i]`, and return the next-token logits: [slots, vocabulary].

        The slots may differ in length. Each gets the same number of tokens.
        """

    @abstractmethod
    def fork(self, slot: Slot[State], length: int) -> Slot[State]:
        """A new slot with the first `length` tokens of `slot`: all of them unless `can_resume`."""


class LoadCancelledError(Exception):
    """Raised from a progress callback to end a download or a load."""


class Progress(Protocol):
    def __call__(self, stage: str, fraction: float | None) -> None:
        """Called often while a model loads. May raise `LoadCancelledError`."""


@dataclass(frozen=True)
class ModelSource:
    """A model that is not loaded yet."""

    name: str
    load: Callable[[Progress], InferenceModel[Any]]
