"""The open story and the settings, and the one way in which they change."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from threading import RLock
from typing import Any

from talewright.bridge.data import ScriptData, parse_data
from talewright.errors import ConflictError, NotFoundError
from talewright.modeling.cache import common_prefix_length
from talewright.session.events import (
    DraftChanged,
    Event,
    LoreChanged,
    Publish,
    SettingsChanged,
    StoriesChanged,
    StoryChanged,
)
from talewright.settings import Preferences, Settings
from talewright.story.database import Database
from talewright.story.settings import StorySettings
from talewright.story.story import Story, list_stories


@dataclass
class Work:
    """What lies on the desk. Outside `Desk.change` it never changes, so anyone may read it."""

    database: Database
    story: Story
    settings: Settings

    def open(self, story: Story) -> None:
        self.database.set_preference("open_story", story.id)
        self.story, self.settings = story, self.settings.changed(dict(story.settings))

    def change_settings(self, changes: Mapping[str, Any]) -> None:
        if unknown := changes.keys() - Settings.model_fields.keys():
            raise NotFoundError(f"There is no setting named {min(unknown)!r}.")
        self.settings = self.settings.changed(changes)
        if changes.keys() & StorySettings.model_fields.keys():
            self.story.set_settings(StorySettings.model_validate(dict(self.settings)))
        if shared := changes.keys() & Preferences.model_fields.keys():
            stored = self.database.preference("settings", {})
            stored |= self.settings.model_dump(include=shared)
            self.database.set_preference("settings", stored)


class Desk:
    def __init__(
        self, database: Database, lock: RLock, publish: Publish, overrides: Mapping[str, Any]
    ) -> None:
        """`overrides` are settings for this run, which leave the stored ones as they are."""
        self._database = database
        self.lock = lock
        self._publish = publish
        self._watchers: list[Callable[[], None]] = []
        # The panels are looked at after every change, each keystroke included.
        self._parse_data = lru_cache(1)(parse_data)
        with database.transaction():
            story_id = database.preference("open_story")
            story = Story(database, story_id) if story_id else Story.create(database)
            settings = Settings(**database.preference("settings", {})).changed(overrides)
            self.work = Work(database, story, settings)
            self.work.open(story)

    @contextmanager
    def change(self, story_id: int | None = None) -> Iterator[Work]:
        """All that the block does is stored and then announced, or none of it is.

        `story_id` is the story that the change is meant for, if the caller says.
        """
        with self.lock:
            before = self.work
            if story_id not in (None, before.story.id):
                raise ConflictError("Another story has been opened in the meantime.")
            after = Work(self._database, before.story.working_copy(), before.settings)
            with self._database.transaction():
                yield after
            self.work = after
            for event in self._differences(before, after):
                self._publish(event)
            for watcher in self._watchers:
                watcher()

    def after_change(self, watcher: Callable[[], None]) -> None:
        self._watchers.append(watcher)

    def script_data(self, work: Work, num: int) -> Mapping[str, ScriptData]:
        """What scripts keep with this passage. Before the opening, that is nothing."""
        passages = work.story.passages
        with self.lock:
            return self._parse_data(passages.script_data(passages.path[num].id)) if num >= 0 else {}

    def describe(self) -> Iterator[Event]:
        """The events that bring a listener who knows nothing up to date."""
        return self._differences(None, self.work)

    def _differences(self, before: Work | None, after: Work) -> Iterator[Event]:
        story = after.story
        is_other_story = before is None or before.story.id != story.id
        old, new = before.story.passages.path if before else (), story.passages.path
        if is_other_story or old is not new:
            start = common_prefix_length(old, new)
            same_end = common_prefix_length(old[start:][::-1], new[start:][::-1])
            history = story.passages.history
            yield StoryChanged(
                story.id,
                start,
                removed=len(old) - same_end - start,
                passages=new[start : len(new) - same_end],
                can_undo=history.undoable is not None,
                can_redo=history.redoable is not None,
            )
        if is_other_story or old[:1] != new[:1]:
            yield StoriesChanged(list_stories(self._database))
        if before is None or before.story.draft != story.draft:
            yield DraftChanged(story.draft)

        known = dict(before.settings) if before else {}
        if names := {name for name, value in after.settings if known.get(name) != value}:
            yield SettingsChanged(after.settings.model_dump(include=names))

        if before is None or before.story.lore is not story.lore:
            had, has = before.story.lore.entries if before else {}, story.lore.entries
            yield LoreChanged(
                [{"uid": uid, **vars(one)} for uid, one in has.items() if had.get(uid) is not one],
                removed=[uid for uid in had if uid not in has],
                folders=[{"uid": uid, "name": name} for uid, name in story.lore.folders.items()],
            )
