"""One turn of the story: inmod, store the submission, generate, outmod, store the replies."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from threading import Event

from talewright.bridge.hooks import Hooks
from talewright.bridge.scene import Scene, Snapshot
from talewright.errors import ConflictError, StorageError
from talewright.modeling.gen_state import FinishReason, SequenceState
from talewright.session.composition import Composition
from talewright.session.desk import Desk, Work
from talewright.session.events import Publish, Result, Token, TurnStarted
from talewright.session.loader import LoadedModel, ModelLoader
from talewright.session.script_writes import store_script_writes
from talewright.session.shelf import ScriptShelf
from talewright.settings import RANDOM_SEED, ScriptLimits, Settings
from talewright.story.formatting import Formatter
from talewright.story.tree import Origin, Passage

_CUT_OFF = (FinishReason.ABORT, FinishReason.ERROR)
_NOT_IN_ORIGIN = {"memory", "authors_note", *ScriptLimits.model_fields}


@dataclass(eq=False)
class Turn:
    generation: int
    typed: str = ""
    is_action: bool = False
    is_retry: bool = False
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


@dataclass(frozen=True)
class Table:
    """All that a turn needs of the session."""

    desk: Desk
    loader: ModelLoader
    shelf: ScriptShelf
    publish: Publish


def play(turn: Turn, table: Table, abort: Event) -> Result:
    """What it raises before the turn is accepted is a refusal, and nothing has changed."""
    work = table.desk.work
    path, formatter = work.story.passages.path, _formatter(turn, work.settings)
    submission = formatter.input(turn.typed, _last_text([passage.text for passage in path]))
    if not (path or submission.strip()):
        raise ConflictError("The story is empty. Write an opening first.")
    if table.loader.loaded is None and submission:
        with table.desk.change() as work:
            _store_submission(work, turn, formatter.submission(submission))
        turn.accepted.set_result(None)
        return Result(warnings=["Your text is stored. No model is loaded to continue it."])
    loaded = table.loader.require()
    # Refuses an output length that leaves no room, before anything is stored.
    loaded.window(work.settings)
    return _Play(turn, table, loaded, work, submission, abort).run()


class _Play:
    def __init__(
        self, turn: Turn, table: Table, loaded: LoadedModel, work: Work, typed: str, abort: Event
    ) -> None:
        self._turn, self._table, self._loaded, self._abort = turn, table, loaded, abort
        path = work.story.passages.path
        # A retry never takes the writer's own words away.
        self._replaced = path[-1] if turn.is_retry and path[-1].author == "model" else None
        self._seen: list[Passage] = list(path[:-1] if self._replaced else path)
        self._scene = Scene(
            loaded.model.tokenizer,
            loaded.window,
            work.settings,
            [passage.text for passage in self._seen],
            work.story.lore,
            table.desk.script_data(work, len(self._seen) - 1),
            submission=typed,
            opens_story=not path,
            story_id=work.story.id,
            is_retry=turn.is_retry,
            feedback=turn.feedback,
        )
        self._hooks: Hooks = table.shelf.hooks(self._scene, loaded, abort)
        self._after_inmod: Snapshot | None = None
        """Set if the turn has a submission."""

    def run(self) -> Result:
        self._submit()
        scene, tokenizer = self._scene, self._loaded.model.tokenizer
        if scene.settings.nopromptgen and scene.opens_story:
            # Scripts put back in outmod what they changed in inmod.
            self._hooks.outmod([SequenceState(i, tokenizer, 0) for i in range(scene.settings.n)])
            return self._store(Result(), [], {})

        settings, generation = scene.settings, self._turn.generation
        if self._replaced:
            settings = _reseeded(settings, len(self._replaced.alternatives))
        replaced_id = self._replaced.id if self._replaced else None
        self._table.publish(TurnStarted(generation, replaced_id, [""] * settings.n))
        composition = Composition(self._loaded.story_cache, settings, self._hooks, self._abort)
        for event in composition.run(self._format_reply):
            self._table.publish(Token(generation, event.sequence, event.offset, event.text))
        origin = {
            "model": self._loaded.model.name,
            "seed": composition.state.seed,
            "settings": settings.model_dump(exclude=_NOT_IN_ORIGIN),
        }
        return self._store(composition.result(), composition.state.sequences, origin)

    def _submit(self) -> None:
        turn, scene = self._turn, self._scene
        text = self._hooks.inmod(is_repeat=turn.is_retry and self._seen[-1].author == "writer")
        # What a retry answers has been through inmod already, and must not be added to again.
        submission = "" if turn.is_retry else _formatter(turn, scene.settings).submission(text)
        if submission:
            self._after_inmod = self._hooks.snapshot()
            scene.add_submission(submission)
        # A script's own submission waits for outmod, which will often delete it.
        if turn.feedback is None:
            with self._table.desk.change() as work:
                self._store_submission(work, submission)
            turn.accepted.set_result(None)

    def _store_submission(self, work: Work, text: str) -> None:
        _store_submission(work, self._turn, text)
        if text:
            self._seen.append(work.story.passages.path[-1])
            self._keep(work, self._seen[-1].id, self._after_inmod)

    def _format_reply(self, text: str, reason: FinishReason | None) -> str:
        return _formatter(self._turn, self._scene.settings).reply(
            text, _last_text(self._scene.chunks), keep_unfinished=reason in _CUT_OFF
        )

    def _store(self, result: Result, sequences: list[SequenceState], origin: Origin) -> Result:
        replies = [sequence for sequence in sequences if sequence.text]
        snapshots = self._hooks.commit(replies, len(sequences))
        is_cut_off = any(sequence.finish_reason in _CUT_OFF for sequence in sequences)
        try:
            with self._table.desk.change() as work:
                has_submission = self._settle_submission(work)
                if replies:
                    self._store_replies(work, replies, snapshots, origin)
                elif not (is_cut_off or self._turn.is_retry):
                    # Such as a command that a script has answered by itself.
                    self._keep(work, work.story.passages.path[-1].id, self._scene.snapshot())
                joined = has_submission or bool(replies)
                warnings = store_script_writes(work, self._scene, self._seen, joined=joined)
        except StorageError as error:
            warnings = [f"This reply is not stored, so copy it now: {one.text}" for one in replies]
            result = replace(result, error=str(error))
        if self._scene.restart is not None and not (result.error or self._abort.is_set()):
            self._turn.next_feedback = sequences[self._scene.restart].text if sequences else ""
        return replace(result, warnings=result.warnings + warnings)

    def _settle_submission(self, work: Work) -> bool:
        """Whether the turn has one, now that all scripts have had their say."""
        if self._after_inmod is None:
            return False
        if self._turn.feedback is None:
            # Again, without the data of any script that has failed since.
            self._keep(work, self._seen[-1].id, self._after_inmod)
            return True
        text = self._scene.chunks[-1]
        if text:
            work.story.passages.append("writer", text)
            self._keep(work, work.story.passages.path[-1].id, self._after_inmod)
        return bool(text)

    def _store_replies(
        self, work: Work, replies: list[SequenceState], snapshots: list[Snapshot], origin: Origin
    ) -> None:
        texts = [
            (one.text, {**origin, "sequence": one.index, "finish_reason": one.finish_reason})
            for one in replies
        ]
        passages = work.story.passages
        ids = passages.add_replies(texts, replacing_head=self._replaced is not None)
        for reply, passage_id, snapshot in zip(replies, ids, snapshots, strict=True):
            self._keep(work, passage_id, snapshot)
            if reply.index == self._scene.restart:
                passages.pick(passage_id)

    def _keep(self, work: Work, passage_id: int, snapshot: Snapshot | None) -> None:
        """With no script that keeps data, a passage simply shares that of the one before."""
        if snapshot:
            work.story.passages.set_script_data(passage_id, self._scene.dump(snapshot))


def _store_submission(work: Work, turn: Turn, text: str) -> None:
    if text:
        work.story.passages.append("writer", text)
    if turn.typed and work.story.draft == turn.typed:
        work.story.set_draft("")


def _formatter(turn: Turn, settings: Settings) -> Formatter:
    return Formatter(settings, settings, turn.is_action and settings.mode == "adventure")


def _last_text(chunks: Sequence[str]) -> str:
    return next(filter(None, reversed(chunks)), "")


def _reseeded(settings: Settings, earlier_replies: int) -> Settings:
    """Even under a fixed seed, a retry should give something new."""
    if settings.sampler_seed == RANDOM_SEED:
        return settings
    return settings.changed({"sampler_seed": (settings.sampler_seed + earlier_replies) % 2**64})
