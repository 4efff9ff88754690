"""What the engine needs from a vocabulary."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import dropwhile
from typing import Literal, NamedTuple

COUNTS_REMEMBERED = 16_384

# Begins the user's turn for a model that has no chat template of its own.
PLAIN_USER_HEADING = "### Instruction:"
_PLAIN_TEMPLATE = "{{ messages[0].content }}"


class Message(NamedTuple):
    role: Literal["system", "user", "assistant"]
    text: str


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

    def is_token(self, token: int) -> bool:
        """A model without logits may have ids beyond `size`."""
        return 0 <= token < self.size

    def decode(self, tokens: Iterable[int]) -> str:
        return b"".join(map(self.token_bytes, tokens)).decode(errors="replace")

    @cached_property
    def count(self) -> Callable[[str], int]:
        """It remembers, since each plan counts much the same sentences as the one before."""
        return lru_cache(COUNTS_REMEMBERED)(lambda text: len(self.encode(text)))

    def encode_context(self, text: str, max_tokens: int) -> list[int]:
        """The end of `text` in at most `max_tokens`, with the start marker once if it has one."""
        return self.cut_context(self.with_start(self.encode(text)), max_tokens)

    def cut_context(self, tokens: list[int], max_tokens: int) -> list[int]:
        if not self.wants_start:
            return tokens[-max_tokens:]
        return [self.start_id, *tokens[max(1, len(tokens) - max_tokens + 1) :]]

    def encode_question(self, text: str) -> list[int]:
        """The whole context that puts `text` to the model as a user's message, and awaits a reply.

        Without a chat format, that is the text itself.
        """
        return self._in_own_format([Message("user", text)]) or self.with_start(self.encode(text))

    def encode_dialogue(self, messages: Sequence[Message]) -> list[int]:
        """The whole context of a chat. The model goes on with its own message, if that is last.

        A system message may come first. After it the user and the model take turns.
        """
        tokens = self._in_own_format(messages)
        if not tokens and messages[0].role == "system" and messages[1:]:
            # Some templates refuse a system message.
            system, first, *rest = messages
            tokens = self._in_own_format([Message("user", f"{system.text}\n\n{first.text}"), *rest])
        return tokens or self._in_plain_format(messages)

    def _in_own_format(self, messages: Sequence[Message]) -> list[int] | None:
        """None if the model has no chat format, or none that takes these messages."""
        return None

    def _in_plain_format(self, messages: Sequence[Message]) -> list[int]:
        headings = {"system": "", "user": f"{PLAIN_USER_HEADING}\n", "assistant": "### Response:\n"}
        parts = [headings[role] + text for role, text in messages]
        awaited = [] if messages[-1].role == "assistant" else [headings["assistant"]]
        return self.with_start(self.encode("\n\n".join(parts + awaited)))

    @cached_property
    def dialogue_overhead(self) -> tuple[int, int]:
        """The tokens that the chat format adds once, and those that it adds for each message."""
        asked, answered = Message("user", "a"), Message("assistant", "a")
        one = len(self.encode_dialogue([asked]))
        return one, (len(self.encode_dialogue([asked, answered, asked])) - one) // 2

    @cached_property
    def vocabulary(self) -> list[bytes]:
        """The `token_bytes` of every id."""
        return [self.token_bytes(token) for token in range(self.size)]

    @cached_property
    def vocabulary_crc(self) -> int:
        """Tells whether ids that were stored mean the same to this tokenizer."""
        return zlib.crc32(b"\0".join(self.vocabulary))

    @cached_property
    def bracket_ids(self) -> frozenset[int]:
        """Tokens with a square bracket, which let a model imitate the author's note."""
        return frozenset(
            token for token, data in enumerate(self.vocabulary) if b"[" in data or b"]" in data
        )

    def with_start(self, tokens: list[int]) -> list[int]:
        if tokens and not self.wants_start:
            return tokens
        return [self.start_id, *dropwhile(lambda token: token == self.start_id, tokens)]


class TemplatedTokenizer(Tokenizer):
    """Puts chats in the model's own format, where its template works."""

    def encode_question(self, text: str) -> list[int]:
        messages = [Message("user", text)]
        return self._in_own_format(messages) or self._encode_chat(messages, _PLAIN_TEMPLATE)

    @abstractmethod
    def _encode_chat(self, messages: Sequence[Message], template: str | None = None) -> list[int]:
        """The context that `template`, or else the model's own, makes. Typed markers stay text."""

    def _in_own_format(self, messages: Sequence[Message]) -> list[int] | None:
        # A template is a program from the model's authors, and may fail in any way.
        with suppress(Exception):
            if self._template_shows_the_message:
                return self._encode_chat(messages)
        return None

    @cached_property
    def _template_shows_the_message(self) -> bool:
        first, second = (self._encode_chat([Message("user", text)]) for text in "ab")
        return first != second
