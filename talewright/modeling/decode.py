"""The decode loop: logits → genmod → bans, grammar → samplers → text → stoppers → events."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from talewright.modeling.cache import ContextCache, Reading, common_prefix_length
from talewright.modeling.gen_state import FinishReason, GenState, SequenceState
from talewright.modeling.model import Logits, Slot
from talewright.modeling.samplers import draw, narrow
from talewright.modeling.stoppers import GrammarStopper, Halt, Regenerate, Rewind, Stopper, decide

ContextBuilder = Callable[[SequenceState], list[int]]
LogitsHook = Callable[[GenState, Logits], None]


@dataclass(frozen=True)
class TextEvent:
    """`text` replaces the text of `sequence` from `offset`, in code points, on."""

    sequence: int
    offset: int
    text: str


def stream(sequence: SequenceState, text: str) -> Iterator[TextEvent]:
    """The event, if one is needed, that makes listeners show `text` for this sequence."""
    shown, sequence.streamed = sequence.streamed, text
    if text != shown:
        offset = len(shown) if text.startswith(shown) else common_prefix_length(shown, text)
        yield TextEvent(sequence.index, offset, text[offset:])


def generate(
    state: GenState,
    cache: ContextCache,
    build_context: ContextBuilder,
    stoppers: Sequence[Stopper],
    genmod: LogitsHook | None = None,
) -> Iterator[TextEvent]:
    """Run every sequence of `state` to its end, and yield its text as that becomes final."""
    reader = _Reader(state, cache)
    banned = np.fromiter(state.banned, dtype=np.intp)
    # First, so that a value which the last token of the budget completes counts as finished.
    stoppers = [GrammarStopper(), *stoppers]
    for sequence in state.sequences:
        sequence.cursor = state.grammar.cursor() if state.grammar else None
        sequence.lead_bytes = len(state.lead.text) if state.lead else 0
        _set_context(state, sequence, build_context)
    try:
        while state.running and reader.catch_up():
            state.regeneration_requested = False
            if genmod:
                genmod(state, reader.logits)
            for sequence in state.running:
                token = _choose(state, sequence, reader.logits[sequence.index], banned)
                if token is None:
                    sequence.finish_reason = FinishReason.END_TOKEN
                else:
                    sequence.append(token)
                    _obey(stoppers, state, sequence, build_context)
                text = sequence.text
                if sequence.finish_reason is None:
                    text = text[: len(text) - max(s.held_chars(text) for s in stoppers)]
                yield from stream(sequence, text)
    finally:
        reader.hand_back()
    state.finish_running(FinishReason.ABORT)
    for sequence in state.sequences:
        yield from stream(sequence, sequence.text)


def _set_context(state: GenState, sequence: SequenceState, build_context: ContextBuilder) -> None:
    sequence.context = build_context(sequence)
    if not state.has_room(sequence):
        sequence.finish_reason = FinishReason.LENGTH


def _choose(state: GenState, sequence: SequenceState, row: Logits, banned: Any) -> int | None:
    """The next token, or None where the model ends a value that could have gone on."""
    cursor = sequence.cursor
    if cursor is None:
        return _sample(state, sequence, row, banned)
    cursor.move_to(sequence.tokens)
    allowed = cursor.continuations()
    if not cursor.may_end:
        return _sample(state, sequence, np.where(allowed, row, -np.inf), banned)
    # Any other token ends a bare number: the end token may be unlikely, banned or missing.
    token = _sample(state, sequence, row, banned)
    return token if allowed[token] else None


def _sample(state: GenState, sequence: SequenceState, row: Logits, banned: Any) -> int:
    row[banned] = -np.inf
    if state.lead and not sequence.tokens:
        row, unmasked = np.full_like(row, -np.inf), row
        row[state.lead.successors] = unmasked[state.lead.successors]
    if sequence.rejected:
        row[list(sequence.rejected.get(tuple(sequence.tokens), ()))] = -np.inf
    return draw(narrow(row, sequence.context + sequence.tokens, state.sampling), sequence.random)


def _obey(
    stoppers: Sequence[Stopper],
    state: GenState,
    sequence: SequenceState,
    build_context: ContextBuilder,
) -> None:
    for verdict in decide(stoppers, state, sequence):
        match verdict:
            case Halt(reason, kept_chars, stop_sequence):
                sequence.finish_reason, sequence.stop_sequence = reason, stop_sequence
                sequence.text = sequence.text[:kept_chars]
            case Rewind(dropped):
                kept = sequence.tokens[:-dropped]
                sequence.rejected[tuple(kept)].add(sequence.tokens[len(kept)])
                sequence.rewrite(kept)
            case Regenerate():
                _set_context(state, sequence, build_context)


class _Reader:
    """Keeps a slot for each sequence, and its row of logits, level with that sequence's tokens."""

    def __init__(self, state: GenState, cache: ContextCache) -> None:
        self.logits: Logits = np.zeros((state.sequence_count, state.tokenizer.size), np.float32)
        self._state = state
        self._cache = cache
        self._slots: dict[int, Slot[Any]] = {}
        # The context as it was before any regeneration, which is what a retry will want.
        self._opening: Slot[Any] | None = None

    def catch_up(self) -> bool:
        """Fill the rows of the running sequences. False if an abort came first."""
        one_behind: list[SequenceState] = []
        readings: dict[tuple[int, ...], Reading] = {}
        for sequence in self._state.running:
            wanted = sequence.context + sequence.tokens
            slot = self._slots.get(sequence.index)
            if slot and slot.tokens == wanted[:-1]:
                one_behind.append(sequence)
            elif not self._read(sequence.index, wanted, readings):
                return False
        if one_behind:
            rows = [sequence.index for sequence in one_behind]
            self.logits[rows] = self._cache.model.evaluate(
                [self._slots[row] for row in rows],
                [(sequence.tokens or sequence.context)[-1:] for sequence in one_behind],
            )
        return True

    def hand_back(self) -> None:
        self._cache.keep(self._held() or self._cache.kept)

    def _held(self) -> list[Slot[Any]]:
        return [*self._slots.values(), *([self._opening] if self._opening else [])]

    def _read(self, row: int, wanted: list[int], readings: dict[tuple[int, ...], Reading]) -> bool:
        """Sequences that want the same tokens share one reading."""
        model = self._cache.model
        reading = readings.get(tuple(wanted))
        if reading is None:
            reading = self._cache.read(wanted, self._state.abort, also=self._held())
            readings[tuple(wanted)] = reading
            self._state.evaluated_tokens += reading.evaluated_tokens
            self._opening = self._opening or reading.slot
        self._slots[row] = model.fork(reading.slot, len(reading.slot.tokens))
        if reading.logits is None:
            return False
        self.logits[row] = reading.logits
        return True
