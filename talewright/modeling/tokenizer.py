"""What the engine needs from a vocabulary."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from functools import cached_property


class Tokenizer(ABC):
    size: int
    """Ids run from 0 to `size - 1`, and a row of logits is this wide."""

    start_id: int
    """Opens every context if `wants_start`, and stands in for an empty one either way."""

    wants_start: bool
    end_ids: frozenset[int]

    control_tokens: Mapping[int, str]
    """Markers such as `<|im_end|>`, by id. They are not part of generated text."""

    @abstractmethod
    def encode(self, text: str) -> list[int]:
        """The ids of `text`, with no marker added."""

    @abstractmethod
    def token_bytes(self, token: int) -> bytes:
        """What `token` adds in the middle of a text. It may be part of a character."""

    def decode(self, tokens: Iterable[int]) -> str:
        return b"".join(map(self.token_bytes, tokens)).decode(errors="replace")

    def count(self, text: str) -> int:
        return len(self.encode(text))

    def encode_context(self, text: str, max_tokens: int) -> list[int]:
        """The end of `text` in at most `max_tokens`, with the start marker once if it has one."""
        tokens = self.encode(text)
        marked = self.wants_start or not tokens
        if not marked:
            return tokens[-max_tokens:]
        first = next((i for i, token in enumerate(tokens) if token != self.start_id), len(tokens))
        return [self.start_id, *tokens[max(first, len(tokens) - max_tokens + 1) :]]

    @cached_property
    def bracket_ids(self) -> frozenset[int]:
        """Tokens with a square bracket, which let a model imitate the author's note."""
        return frozenset(
            token
            for token in range(self.size)
            if not set(b"[]").isdisjoint(self.token_bytes(token))
        )
