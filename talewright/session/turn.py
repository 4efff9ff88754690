"""One turn of the story: inmod, store the submission, generate, outmod, store the replies."""

from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from threading import Event

from talewright.bridge.hooks import Hooks
from talewright.errors import ConflictError, StorageError
from talewright.modeling.gen_state import FinishReason, SequenceState
from talewright.session.composition import Composition
from talewright.session.desk import Desk, Work
from talewright.session.events import Publish, Result, Token, TurnStarted
from talewright.session.loader import LoadedModel, ModelLoader
from talewright.session.shelf import ScriptShelf
from talewright.settings import RANDOM_SEED, Settings
from talewright.story.formatting import Formatter
from talewright.story.tree import Passage


@dataclass(eq=False)
class Turn:
    generation: int
    typed: str = ""
    is_action: bool = False
    is_retry: bool = False
    accepted: Future[None] = field(default_factory=Future)
    """Settled once the submission is on disk, or the turn is refused."""
    started: TurnStarted | None = None

    def follow(self, token: Token) -> None:
        """Keep `started` current, for a tab that connects in the middle of the turn."""
        if self.started:
            texts = list(self.started.texts)
            texts[token.sequence] = texts[token.sequence][: token.offset] + token.text
            self.started = replace(self.started, texts=texts)


@dataclass(frozen=True)
class TurnPlayer:
    desk: Desk
    loader: ModelLoader
    shelf: ScriptShelf
    publish: Publish

    def play(self, turn: Turn, abort: Event) -> Result:
        """What it raises before the turn is accepted is a refusal, and nothing has changed."""
        work = self.desk.work
        settings, path = work.settings, work.story.passages.path
        formatter = Formatter(settings, settings, turn.is_action and settings.mode == "adventure")
        submission = formatter.input(turn.typed, _last_text(path))
        if not (path or submission.strip()):
            raise ConflictError("The story is empty. Write an opening first.")
        if self.loader.loaded is None and submission:
            self._accept(turn, formatter.submission(submission))
            return Result(warnings=["Your text is stored. No model is loaded to continue it."])

        loaded = self.loader.require()
        # Refuses an output length that leaves no room, before anything is stored.
        loaded.window(settings)
        hooks = self.shelf.hooks(
            loaded.model.tokenizer, settings, abort, submission=submission, story_is_empty=not path
        )
        submission = formatter.submission(hooks.inmod())
        # What a retry answers has been through inmod already, and must not be added to again.
        self._accept(turn, "" if turn.is_retry else submission)
        if settings.nopromptgen and not path:
            # Scripts put back in outmod what they changed in inmod.
            hooks.outmod([SequenceState(i, loaded.model.tokenizer, 0) for i in range(settings.n)])
            with self.desk.change() as work:
                return Result(warnings=store_script_writes(work, hooks, settings))
        return self._reply(turn, loaded, settings, hooks, formatter, abort)

    def _accept(self, turn: Turn, submission: str) -> None:
        with self.desk.change() as work:
            if submission:
                work.story.passages.append("writer", submission)
            if turn.typed and work.story.draft == turn.typed:
                work.story.set_draft("")
        turn.accepted.set_result(None)

    def _reply(
        self,
        turn: Turn,
        loaded: LoadedModel,
        settings: Settings,
        hooks: Hooks,
        formatter: Formatter,
        abort: Event,
    ) -> Result:
        story = self.desk.work.story
        path = story.passages.path
        # A retry never takes the writer's own words away.
        replaced = path[-1] if turn.is_retry and path[-1].author == "model" else None
        if replaced:
            path, settings = path[:-1], _reseeded(settings, len(replaced.alternatives))
        replaced_id = replaced.id if replaced else None
        self.publish(TurnStarted(turn.generation, replaced_id, [""] * settings.n))

        def format_reply(text: str, reason: FinishReason | None) -> str:
            is_cut_off = reason in (FinishReason.ABORT, FinishReason.ERROR)
            return formatter.reply(text, _last_text(path), keep_unfinished=is_cut_off)

        window, chunks = loaded.window(settings), [passage.text for passage in path]
        composition = Composition(
            loaded.story_cache, window, settings, hooks, abort, chunks, story.lore
        )
        for event in composition.run(format_reply):
            self.publish(Token(turn.generation, event.sequence, event.offset, event.text))

        origin = {
            "model": loaded.model.name,
            "seed": composition.state.seed,
            "settings": settings.model_dump(exclude={"memory", "authors_note"}),
        }
        replies = [
            (one.text, {**origin, "sequence": one.index, "finish_reason": one.finish_reason})
            for one in composition.state.sequences
            if one.text
        ]
        result = composition.result()
        try:
            with self.desk.change() as work:
                warnings = store_script_writes(work, hooks, settings)
                if replies:
                    work.story.passages.add_replies(replies, replacing_head=replaced is not None)
        except StorageError as error:
            warnings = [f"This reply is not stored, so copy it now: {text}" for text, _ in replies]
            result = replace(result, error=str(error))
        return replace(result, warnings=result.warnings + warnings)


def store_script_writes(work: Work, hooks: Hooks, seen: Settings) -> list[str]:
    """Store them, except over what the writer has changed since `seen`. Returns warnings."""
    changes = hooks.setting_changes
    outdated = [name for name in changes if getattr(work.settings, name) != getattr(seen, name)]
    work.change_settings({name: changes[name] for name in changes if name not in outdated})
    return [f"You and a script both changed {name}. Your text is kept." for name in outdated]


def _last_text(path: tuple[Passage, ...]) -> str:
    return next((passage.text for passage in reversed(path) if passage.text), "")


def _reseeded(settings: Settings, earlier_replies: int) -> Settings:
    """Even under a fixed seed, a retry should give something new."""
    if settings.sampler_seed == RANDOM_SEED:
        return settings
    return settings.changed({"sampler_seed": (settings.sampler_seed + earlier_replies) % 2**64})
