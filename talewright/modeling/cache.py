"""Reuse of what the model has already read."""

from collections.abc import Iterable, Sequence
from threading import Event
from typing import Any, NamedTuple

from talewright.modeling.model import InferenceModel, Logits, Slot

AHEAD_PIECES = 4
"""How many of those that are read ahead make one ordinary piece."""


def common_prefix_length(first: Sequence[object], second: Sequence[object]) -> int:
    differences = (i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


class Reading(NamedTuple):
    slot: Slot[Any]
    logits: Logits | None
    """For the token that comes next. None if the reading was aborted."""
    evaluated_tokens: int


class ContextCache:
    """The slots that one user of the model, such as the story, keeps between generations."""

    def __init__(self, model: InferenceModel[Any], spare_slots: int = 0) -> None:
        """`spare_slots` hold texts from before the last generation, for a user that has several."""
        self.model = model
        self.kept: list[Slot[Any]] = []
        self._spare_slots = spare_slots
        self._ahead = Reading(Slot(), None, 0)

    def keep(self, slots: Iterable[Slot[Any]]) -> None:
        """Keep these slots in place of the earlier ones, less any that another contains."""
        earlier, self.kept = self.kept, []
        for slot in sorted(slots, key=lambda slot: -len(slot.tokens)):
            if not any(kept.tokens[: len(slot.tokens)] == slot.tokens for kept in self.kept):
                self.kept.append(slot)
        self.kept += [slot for slot in earlier if not self._mostly_has(slot)][: self._spare_slots]

    def read(self, wanted: list[int], abort: Event, also: Iterable[Slot[Any]] = ()) -> Reading:
        """A slot that holds `wanted`, grown from the closest there is. Fork it to go on."""
        return self._read(wanted, abort, also, self.model.piece_tokens)

    def read_ahead(self, wanted: list[int], abort: Event) -> None:
        """Have `wanted` ready, beside the kept slots. Small pieces let `abort` act sooner."""
        self._ahead = self._read(wanted, abort, (), self.model.piece_tokens // AHEAD_PIECES)

    def _read(
        self, wanted: list[int], abort: Event, also: Iterable[Slot[Any]], piece_tokens: int
    ) -> Reading:
        ahead = self._ahead
        if ahead.logits is not None and ahead.slot.tokens == wanted:
            return ahead._replace(evaluated_tokens=0)
        slot = self._fork_closest(wanted, [*self.kept, *also, ahead.slot])
        reused_tokens = len(slot.tokens)
        piece_tokens = piece_tokens if self.model.can_resume else len(wanted)
        logits = None
        for start in range(reused_tokens, len(wanted), piece_tokens):
            if abort.is_set():
                return Reading(slot, None, start - reused_tokens)
            logits = self.model.evaluate([slot], [wanted[start : start + piece_tokens]])[0]
        return Reading(slot, logits, len(wanted) - reused_tokens)

    def _mostly_has(self, slot: Slot[Any]) -> bool:
        half = slot.tokens[: len(slot.tokens) // 2]
        return any(kept.tokens[: len(half)] == half for kept in self.kept)

    def _fork_closest(self, wanted: list[int], slots: list[Slot[Any]]) -> Slot[Any]:
        if not self.model.can_resume:
            return Slot()
        # The last token is always read, since logits are not kept.
        shared = {slot: common_prefix_length(slot.tokens, wanted[:-1]) for slot in slots}
        closest = max(shared, key=shared.__getitem__)
        return self.model.fork(closest, shared[closest])
