"""While the writer reads and types, the model reads the context of the next turn."""

from threading import Event

from talewright.session.table import Table
from talewright.story.formatting import Formatter, last_text

# Changes come in bursts, and only the last of each is worth reading.
QUIET_SECONDS = 0.05


def read_ahead(table: Table, interrupted: Event) -> None:
    """Plans as a turn would for the draft, but runs no script and stores nothing."""
    if interrupted.wait(QUIET_SECONDS):
        return
    loaded, work = table.loader.loaded, table.desk.work
    settings, passages = work.settings, work.story.passages
    # A recurrent model cannot stop halfway, and an exact repeat reads from nothing.
    if not (loaded and loaded.model.can_resume) or settings.sampler_full_determinism:
        return
    if not settings.context_shift:
        loaded.story_cache.forget_shifted()
    if not settings.read_ahead:
        loaded.story_cache.forget_ahead()
        return
    formatter = Formatter(settings, settings, is_action=settings.mode == "adventure")
    draft = formatter.submission(formatter.input(work.story.draft, last_text(passages.texts)))
    if not (draft or passages.path):
        return
    contexts = table.contexts(work, passages.path, passages.texts)
    table.shelf.lend_lore(contexts.scene)
    if draft:
        contexts.scene.add_submission(draft)
    context = contexts.build(frozenset())
    loaded.story_cache.read_ahead(context.tokens, interrupted, context.may_shift)
