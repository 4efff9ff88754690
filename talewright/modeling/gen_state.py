"""Everything that one generation knows. It is made for that generation and dies with it."""

import codecs
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from threading import Event

import numpy as np

from talewright.modeling.grammar import Cursor, Grammar
from talewright.modeling.samplers import SamplerSettings
from talewright.modeling.seams import Lead
from talewright.modeling.shifting import ShiftRule
from talewright.modeling.tokenizer import Tokenizer

MAX_SEQUENCES = 5


class FinishReason(StrEnum):
    LENGTH = "length"
    END_TOKEN = "end_token"
    STOP_SEQUENCE = "stop_sequence"
    CHAT_TURN = "chat_turn"
    LINE = "line"
    SENTENCE = "sentence"
    SCRIPT = "script"
    ABORT = "abort"
    ERROR = "error"


class SequenceState:
    """One candidate: its tokens, its text, and how it ended."""

    def __init__(self, index: int, tokenizer: Tokenizer, seed: int) -> None:
        self.index = index
        self.random = np.random.default_rng([seed, index])
        self.context: list[int] = []
        self.tokens: list[int] = []
        self.lead_bytes = 0
        """How much of the first token is in the story already."""
        self.text = ""
        """Whole characters only. The bytes of an unfinished one wait in the decoder."""
        self.checked_chars = 0
        """How much of `text` the stoppers have seen."""
        self.streamed = ""
        """What listeners have been given. The rest of `text` is held back."""
        self.lore_seen: set[int] = set()
        self.rejected: defaultdict[tuple[int, ...], set[int]] = defaultdict(set)
        """Tokens that a rewind ruled out, by the tokens before them."""
        self.cursor: Cursor | None = None
        """Its place in the grammar, if there is one."""
        self.finish_reason: FinishReason | None = None
        self.stop_sequence: str | None = None
        self._tokenizer = tokenizer
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def append(self, token: int) -> None:
        self.tokens.append(token)
        if token not in self._tokenizer.control_tokens:
            in_story = self.lead_bytes if len(self.tokens) == 1 else 0
            self.text += self._decoder.decode(self._tokenizer.token_bytes(token)[in_story:])

    def rewrite(self, tokens: Iterable[int]) -> None:
        """Replace every token so far. The stoppers will look at the whole text again."""
        self.tokens, self.text, self.checked_chars = [], "", 0
        self._decoder.reset()
        for token in tokens:
            self.append(token)


@dataclass
class GenState:
    tokenizer: Tokenizer
    sampling: SamplerSettings
    max_tokens: int
    """The budget of each sequence, however often it is regenerated."""
    window: int
    seed: int
    sequence_count: int = 1
    banned: frozenset[int] = frozenset()
    abort: Event = field(default_factory=Event)
    grammar: Grammar | None = None
    lead: Lead | None = None
    """What the first token must begin with."""
    in_turn: bool = False
    """Each sequence waits for the one before it to end, which saves memory."""
    may_shift: ShiftRule | None = None
    most_guesses: int = 0
    """In one step of speculation, which takes a draft model or `looks_up`."""
    looks_up: bool = False

    sequences: list[SequenceState] = field(init=False)
    evaluated_tokens: int = field(default=0, init=False)
    """Tokens read as context, not counting those taken from the cache."""
    drafted_tokens: int = field(default=0, init=False)
    accepted_tokens: int = field(default=0, init=False)

    # What a script asked for while it saw this token's logits.
    halt_requested: bool = field(default=False, init=False)
    regeneration_requested: bool = field(default=False, init=False)

    def __post_init__(self) -> None:
        self.sequences = [
            SequenceState(index, self.tokenizer, self.seed) for index in range(self.sequence_count)
        ]

    @property
    def running(self) -> list[SequenceState]:
        return [sequence for sequence in self.sequences if sequence.finish_reason is None]

    @property
    def active(self) -> list[SequenceState]:
        """Those that get a token in this round."""
        return self.running[:1] if self.in_turn else self.running

    def room(self, sequence: SequenceState) -> int:
        """How many more tokens the window and the budget allow it."""
        in_window = self.window - len(sequence.context) - len(sequence.tokens)
        return min(in_window, self.max_tokens - self.written_tokens(sequence))

    def has_room(self, sequence: SequenceState) -> bool:
        return self.room(sequence) > 0

    def written_tokens(self, sequence: SequenceState) -> int:
        """A first token that merely puts the lead back is no part of the reply."""
        is_put_back = self.lead is not None and sequence.tokens[:1] == [self.lead.token]
        return len(sequence.tokens) - is_put_back

    def finish_running(self, reason: FinishReason) -> None:
        for sequence in self.running:
            sequence.finish_reason = reason
