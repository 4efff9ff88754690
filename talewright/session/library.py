"""All the stories: making, opening, copying, trashing and finding them."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from talewright.errors import ConflictError, StorageError
from talewright.session.desk import Desk, Work
from talewright.session.vault import Vault
from talewright.story.catalogue import list_stories, set_title, set_trashed, summary
from talewright.story.copying import copy_story
from talewright.story.database import Database
from talewright.story.scenarios import find_scenario
from talewright.story.search import Found, search
from talewright.story.story import Story


class Library:
    def __init__(
        self, desk: Desk, vault: Vault, between_turns: Callable[[], AbstractContextManager[Work]]
    ) -> None:
        """`between_turns` makes a change that is refused while the model writes."""
        self._desk, self._vault, self._between_turns = desk, vault, between_turns

    def create(self, title: str = "") -> int:
        with self._between_turns() as work:
            work.open(Story.create(work.database, title))
        return work.story.id

    def start_scenario(self, name: str) -> int:
        """A blank story that is open is used for it, so that a first start leaves no litter."""
        scenario = find_scenario(name)
        with self._between_turns() as work:
            if not work.story.is_blank or summary(work.database, work.story.id).title:
                work.open(Story.create(work.database))
            work.is_library_changed = True
            set_title(work.database, work.story.id, scenario.title)
            work.change_settings(dict(scenario.settings))
            work.story.add_entries(scenario.lore)
            work.story.passages.append("writer", scenario.opening)
        return work.story.id

    def open(self, story_id: int) -> None:
        try:
            self._open(story_id, is_remembered=True)
        except StorageError:
            # On a full disk the story can still be read.
            self._open(story_id, is_remembered=False)

    def _open(self, story_id: int, *, is_remembered: bool) -> None:
        with self._between_turns() as work:
            if summary(work.database, story_id).is_trashed:
                raise ConflictError("This story is in the trash. Restore it first.")
            if story_id != work.story.id:
                work.open(Story(work.database, story_id), is_remembered=is_remembered)

    def rename(self, story_id: int, title: str) -> None:
        with self._change() as database:
            set_title(database, story_id, title)

    def duplicate(self, story_id: int, title: str | None = None) -> int:
        """Returns the id of the copy, which is not opened."""
        with self._change() as database:
            original = summary(database, story_id)
            copy_id = copy_story(database, story_id, database)
            set_title(database, copy_id, original.title if title is None else title)
            set_trashed(database, copy_id, False)
        return copy_id

    def trash(self, story_id: int) -> None:
        """If it is the open story, the one that was changed last takes its place."""
        with self._desk.lock:
            is_open = story_id == self._desk.work.story.id
            with self._between_turns() if is_open else self._desk.change() as work:
                work.is_library_changed = True
                set_trashed(work.database, story_id, True)
                if is_open:
                    work.open(_latest_or_new(work.database))

    def restore(self, story_id: int) -> None:
        with self._change() as database:
            set_trashed(database, story_id, False)

    def search(self, query: str) -> list[Found]:
        return search(self._vault.database.path, query)

    def restore_backup(self, name: str) -> list[int]:
        """Add each of its stories beside those that are here. Returns their new ids."""
        with self._vault.restoring(name) as backup, self._change() as database:
            oldest_first = reversed(list_stories(backup))
            return [copy_story(backup, story.id, database) for story in oldest_first]

    @contextmanager
    def _change(self) -> Iterator[Database]:
        with self._desk.change() as work:
            work.is_library_changed = True
            yield work.database


def _latest_or_new(database: Database) -> Story:
    if stories := [story for story in list_stories(database) if not story.is_trashed]:
        return Story(database, max(stories, key=lambda story: story.changed_at).id)
    return Story.create(database)
