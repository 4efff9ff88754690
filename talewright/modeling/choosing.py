"""A model on this machine as a source of tokens: logits → genmod → bans, grammar → samplers."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from talewright.modeling.cache import ContextCache
from talewright.modeling.gen_state import FinishReason, GenState, SequenceState
from talewright.modeling.model import DeviceRow, Logits
from talewright.modeling.reader import Reader
from talewright.modeling.remote import TokenSource
from talewright.modeling.samplers import draw, narrow


class DeviceLogits(NamedTuple):
    """Logits that are still on an accelerator. Unless they are fetched, it samples from them."""

    shape: tuple[int, ...]
    fetch: Callable[[], Logits]


LogitsHook = Callable[[GenState, Logits | DeviceLogits], None]


class Chooser(TokenSource):
    def __init__(self, state: GenState, cache: ContextCache, genmod: LogitsHook | None) -> None:
        self._state = state
        self._reader = Reader(state, cache)
        self._genmod = genmod
        self._banned = np.fromiter(state.banned, dtype=np.intp)
        self._for_genmod = np.zeros((state.sequence_count, state.tokenizer.size), np.float32)

    def prepare(self) -> bool:
        if not self._reader.catch_up():
            return False
        if self._genmod:
            on_device = any(isinstance(row, DeviceRow) for row in self._reader.rows.values())
            unfetched = DeviceLogits(self._for_genmod.shape, self._gather)
            self._genmod(self._state, unfetched if on_device else self._gather())
        return True

    def next_token(self, sequence: SequenceState) -> int | None:
        if (cursor := sequence.cursor) is None:
            return self._sample(sequence)
        cursor.move_to(sequence.tokens)
        allowed = cursor.continuations()
        # Any other token ends a bare number: the end token may be unlikely, banned or missing.
        token = self._sample(sequence, None if cursor.may_end else allowed)
        if allowed[token]:
            return token
        sequence.finish_reason = FinishReason.END_TOKEN
        return None

    def close(self) -> None:
        self._reader.hand_back()

    def _gather(self) -> Logits:
        """The rows in one array, from which they will be sampled."""
        rows = self._reader.rows
        for index in (sequence.index for sequence in self._state.active):
            self._for_genmod[index] = rows[index]
            rows[index] = self._for_genmod[index]
        return self._for_genmod

    def _sample(self, sequence: SequenceState, allowed: NDArray[np.bool] | None = None) -> int:
        state, given = self._state, self._reader.rows[sequence.index]
        history = sequence.context + sequence.tokens
        lead = None if sequence.tokens else state.lead
        rejected = sequence.rejected.get(tuple(sequence.tokens)) if sequence.rejected else None
        if isinstance(given, DeviceRow) and allowed is None and not (lead or rejected):
            return given.sample(history, state.sampling, state.banned, sequence.random.random())

        row = np.array(given) if allowed is None else np.where(allowed, given, -np.inf)
        row[self._banned] = -np.inf
        if lead:
            row, unmasked = np.full_like(row, -np.inf), row
            row[lead.successors] = unmasked[lead.successors]
        if rejected:
            row[list(rejected)] = -np.inf
        return draw(narrow(row, history, state.sampling), sequence.random)
