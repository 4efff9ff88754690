"""All that the engine's jobs need of the session."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from talewright.bridge.scene import Occasion, Scene
from talewright.bridge.script import Script
from talewright.modeling.gen_state import FinishReason
from talewright.session.authorship import can_read
from talewright.session.contexts import StoryContexts
from talewright.session.desk import Desk, Work
from talewright.session.events import Publish
from talewright.session.forecast import Forecast, InmodChanges
from talewright.session.loader import ModelLoader
from talewright.session.request_shift import PROMPTS_REMEMBERED, Prompt
from talewright.session.shelf import ScriptShelf
from talewright.story.cuts import cut_text, restored_chars
from talewright.story.formatting import Formatter, last_text
from talewright.story.generations import latest_record
from talewright.story.plan import Plan
from talewright.story.tree import Passage, PassageTree


@dataclass(frozen=True)
class Table:
    desk: Desk
    loader: ModelLoader
    shelf: ScriptShelf
    publish: Publish
    forecast: Forecast = field(default_factory=Forecast)
    recent_prompts: deque[Prompt] = field(default_factory=lambda: deque(maxlen=PROMPTS_REMEMBERED))
    """Those of front ends, oldest first."""

    @property
    def running_scripts(self) -> tuple[Script, ...]:
        return tuple(script for script in self.shelf.reports.active if script.is_running)

    def contexts(
        self,
        work: Work,
        passages: Sequence[Passage],
        texts: Sequence[str],
        occasion: Occasion = Occasion(),  # noqa: B008 (immutable)
        *,
        is_caret: bool = False,
        assumed: InmodChanges | None = None,
    ) -> StoryContexts:
        """For a reply that is to follow these passages."""
        loaded = self.loader.require()
        with self.desk.lock:
            record = latest_record(work.database, passages)
        previous = record.candidate.plan if record else Plan([])
        settings, lore = work.settings, work.story.lore
        if assumed:
            settings, lore = assumed.applied_to(settings, lore)
        scene = Scene(
            loaded.model.tokenizer,
            loaded.window,
            settings,
            texts,
            lore,
            self.desk.script_data(work, len(passages) - 1),
            layout=previous.layout,
            story_id=work.story.id,
            occasion=occasion,
        )
        model = loaded.model
        # Another server is sent text, and splits it by itself.
        keeps_split = record and model.has_logits and can_read(model, record.generation)
        known = record.candidate.all_tokens if record and keeps_split else []

        def can_heal() -> bool:
            # A grammar begins with the reply, and knows nothing of the word before it.
            is_steered = self.shelf.steers_tokens() or scene.settings.constraint
            return model.has_logits and not is_steered

        shiftable = previous if model.can_shift else Plan([])
        restored = restored_chars(record.origin, texts[-1]) if record else 0
        return StoryContexts(scene, passages, known, shiftable, is_caret, can_heal, restored)

    def next_contexts(
        self, work: Work, assumed: InmodChanges | None = None, kind: str | None = None
    ) -> StoryContexts:
        """As a turn would plan for the draft, if its scripts changed nothing but `assumed`.

        `kind` is how it will be sent in an adventure, if the client says: do, say or story.
        """
        settings, passages = work.settings, work.story.passages
        is_action = kind != "story" if kind else self.forecast.is_action
        is_speech = kind == "say" if kind else self.forecast.is_speech
        is_adventure = settings.mode == "adventure"
        formatter = Formatter(settings, settings, is_action and is_adventure, is_speech)
        typed = formatter.input(work.story.draft, last_text(passages.texts))
        texts = passages.texts
        if not typed:
            with self.desk.lock:
                typed, cut = without_input(passages, formatter), cut_text(passages)
            texts = (*texts[:-1], texts[-1] + cut) if cut else texts
        contexts = self.contexts(work, passages.path, texts, assumed=assumed)
        self.shelf.lend_lore(contexts.scene)
        draft = Formatter(contexts.scene.settings, contexts.scene.settings).submission(typed)
        if draft or not passages.path:
            contexts.scene.add_submission(draft)
        return contexts


def without_input(passages: PassageTree, formatter: Formatter) -> str:
    """The submission for which an empty one stands. A trimmed reply goes on where it ran out."""
    if formatter.story.mode != "chat" or not passages.path or cut_text(passages):
        return ""
    reason = (passages.origin(passages.path[-1].id) or {}).get("finish_reason")
    was_ended = reason in (FinishReason.END_TOKEN, FinishReason.CHAT_TURN)
    return formatter.no_input(last_text(passages.texts), was_ended=was_ended)
