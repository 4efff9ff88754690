"""One turn of the story: inmod, store the submission, generate, outmod, store the replies."""

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from threading import Event

from talewright.bridge.scene import Occasion, Snapshot
from talewright.errors import ConflictError, StorageError
from talewright.modeling.gen_state import FinishReason, SequenceState
from talewright.session.authorship import signed
from talewright.session.checkpoints import Checkpoints
from talewright.session.composition import Composition
from talewright.session.desk import Desk, Work
from talewright.session.events import Caret, Result, Token, TurnStarted
from talewright.session.forecast import InmodChanges
from talewright.session.loader import LoadedModel
from talewright.session.past_lore import remembering_lore
from talewright.session.table import Table, without_input
from talewright.session.turn_record import Reply, TurnRecord, site_of
from talewright.settings import RANDOM_SEED, ScriptLimits, Settings
from talewright.story.cuts import cut_text, noting_cut, restore_cut
from talewright.story.formatting import Formatter, last_text
from talewright.story.generations import Generation, Origin
from talewright.story.receipts import keep_receipt
from talewright.words import spaced_after

_CUT_OFF = (FinishReason.ABORT, FinishReason.ERROR)
_NOT_IN_ORIGIN = {"memory", "authors_note", "banned_phrases", *ScriptLimits.model_fields}


@dataclass(eq=False)
class Turn:
    generation: int
    typed: str = ""
    is_action: bool = False
    is_speech: bool = False
    is_retry: bool = False
    at: Caret | None = None
    """Where to write, if not at the end of the story."""
    branches: bool = False
    """The story is to end at the caret, and what followed to stay on another branch."""
    beginning: str = ""
    """What that branch begins with, before the model goes on."""
    key: str | None = None
    """By which the client's command is known, should it come again."""
    feedback: str | None = None
    """Set if a script began this turn: the reply before it."""
    accepted: Future[None] = field(default_factory=Future)
    """Settled once the submission is on disk, or the turn is refused."""
    started: TurnStarted | None = None
    next_feedback: str | None = None
    """Set if a script wants another turn after this one."""

    def following(self, generations: Iterator[int]) -> "Turn | None":
        if self.next_feedback is None:
            return None
        turn = Turn(next(generations), feedback=self.next_feedback)
        # Nobody waits to hear that it is.
        turn.accepted.set_result(None)
        return turn

    def follow(self, token: Token) -> None:
        """Keep `started` current, for a tab that connects in the middle of the turn."""
        if self.started:
            texts = list(self.started.texts)
            texts[token.sequence] = texts[token.sequence][: token.offset] + token.text
            self.started = replace(self.started, texts=texts)


def play(turn: Turn, table: Table, checkpoints: Checkpoints, abort: Event) -> Result:
    """What it raises before the turn is accepted is a refusal, and nothing has changed."""
    work = table.desk.work
    preceding, formatter = last_text(work.story.passages.texts), _formatter(turn, work.settings)
    submission = formatter.input(turn.typed, preceding)
    if not (preceding or submission.strip()):
        raise ConflictError("The story is empty. Write an opening first.")
    if table.loader.loaded is None and submission:
        with _accepting(turn, table.desk) as work:
            work.story.passages.append("writer", formatter.submission(submission))
        return Result(warnings=["Your text is stored. No model is loaded to continue it."])
    loaded = table.loader.require()
    # Refuses an output length that leaves no room, before anything is stored.
    loaded.window(work.settings)
    if turn.at and work.settings.mode == "instruct":
        with table.desk.lock:
            passage = work.story.passages.shown(turn.at.id)
        if passage and passage.author == "writer" and passage.text[turn.at.offset :].strip():
            raise ConflictError("In instruct mode the model writes only in its own messages.")
    if not (submission or turn.at or turn.is_retry or turn.feedback is not None):
        with table.desk.change() as work:
            submission = without_input(work.story.passages, formatter)
            restore_cut(work.story.passages)
    if turn.at and not turn.branches:
        with table.desk.change() as work:
            turn.at = _after_restored_cut(turn.at, work)
    if turn.at and turn.branches:
        with table.desk.change() as work:
            work.story.passages.cut(turn.at.id, turn.at.offset, turn.at.revision, turn.beginning)
    return _Play(turn, table, checkpoints, loaded, work, submission, abort).run()


def _after_restored_cut(at: Caret, work: Work) -> Caret:
    """A trimmed reply that is continued goes on from where it ran out."""
    passages, offset = work.story.passages, None
    last = passages.path[-1]
    if work.caret_replies.ends_at(at.id, at.revision, at.offset):
        offset = work.caret_replies.restore_cut()
    elif at == Caret(last.id, last.revision, len(last.text)) and cut_text(passages):
        restore_cut(passages)
        offset = len(passages.texts[-1])
    return at if offset is None else Caret(at.id, passages.require_shown(at.id).revision, offset)


class _Play:
    def __init__(
        self,
        turn: Turn,
        table: Table,
        checkpoints: Checkpoints,
        loaded: LoadedModel,
        work: Work,
        typed: str,
        abort: Event,
    ) -> None:
        self._turn, self._table, self._loaded, self._abort = turn, table, loaded, abort
        self._checkpoints = checkpoints
        self._cuts: dict[int, str] = {}
        with table.desk.lock:
            self._site = site = site_of(work, turn.at if not turn.branches else None, turn.is_retry)
        follows_writer = bool(site.passages) and site.passages[-1].author == "writer"
        occasion = Occasion(
            typed,
            opens_story=not (site.passages or site.replaced),
            is_retry=turn.is_retry,
            repeats_submission=turn.is_retry and follows_writer and not site.caret,
            feedback=turn.feedback,
        )
        is_caret = bool(turn.at or site.caret)
        self._contexts = table.contexts(
            work, site.passages, site.texts, occasion, is_caret=is_caret
        )
        self._scene = self._contexts.scene
        self._record = TurnRecord(self._scene, site)
        self._hooks = table.shelf.hooks(self._scene, loaded, abort)

    def run(self) -> Result:
        self._submit()
        scene, replaced, tokenizer = self._scene, self._site.replaced, self._loaded.model.tokenizer
        if scene.settings.nopromptgen and scene.occasion.opens_story:
            # Scripts put back in outmod what they changed in inmod.
            self._hooks.outmod([SequenceState(i, tokenizer, 0) for i in range(scene.settings.n)])
            return self._store(Result(), [], {}, None)

        settings = _reseeded(scene.settings, self._site.earlier_replies)
        number, label = self._turn.generation, self._site.label
        replaced_id = replaced.id if replaced else None
        self._table.publish(TurnStarted(number, replaced_id, [""] * settings.n, self._site.caret))
        composition = Composition(
            self._loaded.story_cache, settings, self._hooks, self._contexts.build, self._abort
        )
        labelled: set[int] = set()
        for event in composition.run(self._format_reply):
            if label and event.sequence not in labelled:
                labelled.add(event.sequence)
                self._table.publish(Token(number, event.sequence, 0, label))
            self._table.publish(
                Token(number, event.sequence, len(label) + event.offset, event.text)
            )
        origin = {
            **self._loaded.origin,
            "seed": composition.state.seed,
            "window": composition.state.window,
            "evaluated_tokens": composition.state.evaluated_tokens,
            "settings": settings.model_dump(exclude=_NOT_IN_ORIGIN),
        }
        self._loaded.recover_from(composition.error)
        sequences = composition.state.sequences
        in_turn = composition.state.in_turn
        generation = signed(composition.generation(), self._loaded.model, in_turn=in_turn)
        generation = remembering_lore(generation, scene.stored_lore)
        return self._store(_labelled(composition.result(), label), sequences, origin, generation)

    def _submit(self) -> None:
        turn = self._turn
        self._hooks.inmod()
        # What a retry answers has been through inmod already, and must not be added to again.
        if not (turn.is_retry or self._site.caret):
            self._record.take_submission(self._hooks.snapshot())
        # A script's own submission waits for outmod, which will often delete it.
        if turn.feedback is None:
            with _accepting(turn, self._table.desk) as work:
                self._record.store_submission(work)
            self._update_forecast()

    def _update_forecast(self) -> None:
        """The writer's next turn is expected to begin as this one did."""
        turn, forecast = self._turn, self._table.forecast
        forecast.inmod = InmodChanges.of(self._scene, self._table.running_scripts)
        if turn.typed:
            forecast.is_action, forecast.is_speech = turn.is_action, turn.is_speech

    def _format_reply(self, text: str, sequence: SequenceState) -> str:
        ran_out = sequence.finish_reason is FinishReason.LENGTH
        formatter, preceding = (
            _formatter(self._turn, self._scene.settings),
            last_text(self._scene.chunks),
        )
        text, self._cuts[sequence.index] = formatter.reply(text, preceding, ran_out=ran_out)
        return text

    def _reply(self, sequence: SequenceState, shared: Origin, data: Snapshot) -> Reply:
        text, index = sequence.text, sequence.index
        if self._scene.settings.constraint and self._scene.settings.frmtadsnsp:
            # A constraint knows nothing of the word before it.
            text = spaced_after(last_text(self._scene.chunks), text)
        text = self._site.label + text
        origin = {**shared, "sequence": index, "finish_reason": sequence.finish_reason}
        return Reply(index, text, noting_cut(origin, text, self._cuts.get(index, "")), data)

    def _store(
        self,
        result: Result,
        sequences: list[SequenceState],
        origin: Origin,
        generation: Generation | None,
    ) -> Result:
        written = [sequence for sequence in sequences if sequence.text]
        replies = [
            self._reply(one, origin, data)
            for one, data in zip(written, self._hooks.commit(written, len(sequences)), strict=True)
        ]
        is_cut_off = any(sequence.finish_reason in _CUT_OFF for sequence in sequences)
        is_finished = not (is_cut_off or self._turn.is_retry)
        try:
            with self._checkpoints.storing_replies() as work:
                warnings = self._record.store_rest(work, replies, generation, is_finished)
        except StorageError as error:
            warnings = [f"This reply is not stored yet: {one.text}" for one in replies]
            result = replace(result, error=str(error))
        may_restart = not (result.error or self._abort.is_set() or self._site.caret)
        if self._scene.restart is not None and may_restart:
            self._turn.next_feedback = sequences[self._scene.restart].text if sequences else ""
        return replace(result, warnings=result.warnings + warnings)


@contextmanager
def _accepting(turn: Turn, desk: Desk) -> Iterator[Work]:
    """The block stores the submission."""
    with desk.change() as work:
        yield work
        if turn.typed and work.story.draft == turn.typed:
            work.story.set_draft("")
        keep_receipt(work.database, turn.key, [])
    turn.accepted.set_result(None)


def _formatter(turn: Turn, settings: Settings) -> Formatter:
    is_action = turn.is_action and settings.mode == "adventure"
    return Formatter(settings, settings, is_action, turn.is_speech)


def _labelled(result: Result, label: str) -> Result:
    outputs = [replace(one, text=one.text and label + one.text) for one in result.sequences]
    return replace(result, sequences=outputs)


def _reseeded(settings: Settings, earlier_replies: int) -> Settings:
    """Even under a fixed seed, a retry should give something new."""
    if settings.sampler_seed == RANDOM_SEED or not earlier_replies:
        return settings
    return settings.changed({"sampler_seed": (settings.sampler_seed + earlier_replies) % 2**64})
