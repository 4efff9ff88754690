"""The decode loop: a token → text → stoppers → events."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

from talewright.modeling.cache import ContextCache
from talewright.modeling.choosing import Chooser, LogitsHook
from talewright.modeling.gen_state import FinishReason, GenState, SequenceState
from talewright.modeling.remote import RemoteModel
from talewright.modeling.shifting import common_prefix_length
from talewright.modeling.stoppers import GrammarStopper, Halt, Regenerate, Rewind, Stopper, decide

ContextBuilder = Callable[[SequenceState], list[int]]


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
    # First, so that a value which the last token of the budget completes counts as finished.
    stoppers = [GrammarStopper(), *stoppers]
    for sequence in state.sequences:
        sequence.cursor = state.grammar.cursor() if state.grammar else None
        sequence.lead_bytes = len(state.lead.text) if state.lead else 0
        _set_context(state, sequence, build_context)
    model = cache.model
    source = (
        model.source_for(state) if isinstance(model, RemoteModel) else Chooser(state, cache, genmod)
    )
    with closing(source):
        while state.running and source.prepare():
            for sequence in state.active:
                if (token := source.next_token(sequence)) is not None:
                    sequence.append(token)
                    _obey(stoppers, state, sequence, build_context)
                text = sequence.text
                if sequence.finish_reason is None:
                    text = text[: len(text) - max(s.held_chars(text) for s in stoppers)]
                yield from stream(sequence, text)
            state.regeneration_requested = False
    state.finish_running(FinishReason.ABORT)
    for sequence in state.sequences:
        yield from stream(sequence, sequence.text)


def _set_context(state: GenState, sequence: SequenceState, build_context: ContextBuilder) -> None:
    sequence.context = build_context(sequence)
    if not state.has_room(sequence):
        sequence.finish_reason = FinishReason.LENGTH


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
