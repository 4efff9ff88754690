"""KoboldAI's order: genres, memory, lore, the prompt, and the story with the note inside."""

from talewright.story.plan import Layout, Plan
from talewright.story.planners.brief import Brief
from talewright.story.planners.carry import remembering_entries
from talewright.story.planners.draft import Draft, Insert


def plan_classic(brief: Brief) -> Plan:
    """It fills the window, and so changes from the top whenever lore does or a sentence leaves."""
    draft = Draft(brief, lore_within_story=False)
    end = len(draft.tail.text)
    start, _ = draft.fill(draft.story_tokens, max(1, brief.max_tokens // 4), end)
    note = Insert(draft.tail.at_depth(brief.settings.authors_note_depth, end), draft.note)
    layout = remembering_entries(Layout(), brief)
    return draft.finish(start, [note, *draft.by_depth()], layout)
