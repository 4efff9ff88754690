"""What the engine needs from a vocabulary."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import dropwhile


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
        tokens = self._with_start(self.encode(text))
        if not self.wants_start:
            return tokens[-max_tokens:]
        return [self.start_id, *tokens[max(1, len(tokens) - max_tokens + 1) :]]

    def encode_question(self, text: str) -> list[int]:
        """The whole context that puts `text` to the model as a user's message, and awaits a reply.

        Without a chat format, that is the text itself.
        """
        return self._with_start(self.encode(text))

    @cached_property
    def vocabulary(self) -> list[bytes]:
        """The `token_bytes` of every id."""
        return [self.token_bytes(token) for token in range(self.size)]

    @cached_property
    def bracket_ids(self) -> frozenset[int]:
        """Tokens with a square bracket, which let a model imitate the author's note."""
        return frozenset(
            token for token, data in enumerate(self.vocabulary) if b"[" in data or b"]" in data
        )

    def _with_start(self, tokens: list[int]) -> list[int]:
        if tokens and not self.wants_start:
            return tokens
        return [self.start_id, *dropwhile(lambda token: token == self.start_id, tokens)]
