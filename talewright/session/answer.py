"""The engine's part of a request: from its prompt to its answer, piece by piece."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from threading import Event
from typing import NamedTuple

from talewright.bridge.frame import PER_TOKEN_HOOKS
from talewright.bridge.hooks import Hooks
from talewright.bridge.scene import Occasion, Scene
from talewright.errors import ModelError
from talewright.modeling.gen_state import FinishReason, GenState, SequenceState
from talewright.modeling.logprobs import TokenLogprobs
from talewright.session.composition import Composition
from talewright.session.events import Result
from talewright.session.loader import LoadedModel
from talewright.session.request import GenerationRequest
from talewright.session.request_context import RequestContexts, require_known_tokens, without_start
from talewright.session.request_shift import allows_shift
from talewright.session.table import Table
from talewright.settings import RANDOM_SEED, Settings
from talewright.story.formatting import Formatter, last_text, with_leading_space


class Piece(NamedTuple):
    """More of one sequence. It is never taken back."""

    sequence: int
    text: str
    logprobs: list[TokenLogprobs]


@dataclass(frozen=True)
class Answer(Result):
    seed: int = RANDOM_SEED
    truncated: bool = False
    logprobs: list[list[TokenLogprobs]] = field(default_factory=list)
    """For each sequence. They are empty unless the request asked for them."""
    reading_seconds: float = 0
    """Until the first text."""
    writing_seconds: float = 0


def answer(
    request: GenerationRequest, table: Table, abort: Event, tell: Callable[[Piece], None]
) -> Answer:
    """The pieces that it tells of join to the answer's texts."""
    started, loaded = time.perf_counter(), table.loader.require()
    scene = _scene(request, table, loaded)
    hooks = table.shelf.hooks(scene, loaded, abort, use_scripts=request.use_userscripts)
    hooks.inmod()
    contexts = RequestContexts(request, scene, bool(scene.chunks), table.recent_prompts)
    scene.add_submission(scene.submission)
    if not allows_shift(scene.settings):
        loaded.request_cache.forget_shifted()
    composition = Composition(loaded.request_cache, scene.settings, hooks, contexts.build, abort)

    sequences, streams = composition.state.sequences, not _may_be_rewritten(hooks)
    tellers, first_text = [_Teller(sequence, tell) for sequence in sequences], None
    for event in composition.run(lambda text, _: _format(text, scene.settings)):
        first_text = first_text or time.perf_counter()
        if streams and (sequence := sequences[event.sequence]).finish_reason is None:
            tellers[event.sequence].reach(settled_text(sequence.streamed, scene.settings))
    table.recent_prompts.extend(contexts.prompts)
    if hooks.has_stopped_any:
        table.shelf.restart_stopped()
    if composition.error:
        loaded.recover_from(composition.error)
        raise composition.error
    for teller, sequence in zip(tellers, sequences, strict=True):
        teller.reach(sequence.text)

    ended, result = time.perf_counter(), composition.result()
    warnings = [
        *hooks.failures,
        *_lack_of_room(composition.state, scene.settings),
        *result.warnings,
    ]
    return Answer(
        **vars(replace(result, warnings=warnings)),
        seed=composition.state.seed,
        truncated=contexts.is_truncated,
        logprobs=[sequence.streamed_logprobs for sequence in sequences],
        reading_seconds=(first_text or ended) - started,
        writing_seconds=ended - (first_text or ended),
    )


def settled_text(text: str, settings: Settings) -> str:
    """How the formatted reply will begin, whatever the model adds to `text`."""
    if settings.constraint:
        return text
    formatted = _format(text, settings)
    # A first line that stays blank is dropped.
    return "" if settings.singleline and formatted.isspace() else formatted


class _Teller:
    """Tells of what is new in one sequence."""

    def __init__(self, sequence: SequenceState, tell: Callable[[Piece], None]) -> None:
        self._sequence = sequence
        self._tell = tell
        self._told_text = ""
        self._told_tokens = 0

    def reach(self, text: str) -> None:
        if not text.startswith(self._told_text):
            raise ModelError("A part of the reply was taken back after it had been sent.")
        new_text = text[len(self._told_text) :]
        new_logprobs = self._sequence.streamed_logprobs[self._told_tokens :]
        if new_text or new_logprobs:
            self._told_text = text
            self._told_tokens += len(new_logprobs)
            self._tell(Piece(self._sequence.index, new_text, new_logprobs))


def _lack_of_room(state: GenState, settings: Settings) -> list[str]:
    """A warning, if the prompt took room that the reply was promised and then needed."""
    ran_out = [one for one in state.sequences if one.finish_reason is FinishReason.LENGTH]
    written = min(map(state.written_tokens, ran_out), default=settings.max_length)
    if settings.gen_mode != "standard" or written >= settings.max_length:
        return []
    return [f"The window of {state.window} tokens had room for a reply of only {written}."]


def _scene(request: GenerationRequest, table: Table, loaded: LoadedModel) -> Scene:
    work, tokenizer = table.desk.work, loaded.model.tokenizer
    settings = request.settings(work.settings, loaded)
    chunks = work.story.passages.texts if request.use_story else ()
    if isinstance(request.prompt, list):
        require_known_tokens("The prompt", request.prompt, loaded.model)
        prompt = ""
    else:
        prompt = without_start(request.prompt, tokenizer)
    if chunks and settings.frmtadsnsp:
        prompt = with_leading_space(prompt, last_text(chunks))
    lore = work.story.lore if request.use_world_info else None
    data = table.desk.script_data(work, len(chunks) - 1)
    occasion = Occasion(prompt, is_request=True)
    return Scene(tokenizer, loaded.window, settings, chunks, lore, data, occasion=occasion)


def _format(text: str, settings: Settings) -> str:
    return Formatter(settings, settings).output(text)


def _may_be_rewritten(hooks: Hooks) -> bool:
    return any(map(hooks.defines, (*PER_TOKEN_HOOKS, "outmod")))
