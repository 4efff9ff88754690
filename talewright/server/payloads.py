"""What each Socket.IO command takes."""

from typing import Annotated, Any

from pydantic import Field

from talewright.bridge.data import Scalar
from talewright.bridge.sources import MAX_FILE_BYTES
from talewright.modeling.choice import Loras, Name
from talewright.session import events
from talewright.session.script_folder import Part
from talewright.story.lore import Entry
from talewright.validation import Phrase, RowId, Text, Validated


class ForStory(Validated):
    story: RowId | None = None


class Submission(ForStory):
    text: Text = ""
    action: bool = True


class Draft(ForStory):
    text: Text
    seen: Text | None = None


class Choice(Validated):
    id: RowId


class Edit(Validated):
    id: RowId
    text: Text
    revision: RowId | None = None


class Marking(Choice):
    name: Phrase | None = None
    pinned: bool | None = None


class NewStory(Validated):
    title: Phrase = ""


class StoryTitle(Choice):
    title: Phrase


class StoryCopy(Choice):
    title: Phrase | None = None


class Search(Validated):
    query: Phrase


class Changes(Validated):
    values: dict[Phrase, Any]
    seen: dict[Phrase, Any] | None = None


class SettingChanges(Changes, ForStory):
    pass


class NewEntry(Entry, ForStory):
    def entry(self) -> Entry:
        return Entry.model_validate(vars(self))


class NewEntries(ForStory):
    entries: list[Entry]


class EntryChoice(Validated):
    uid: RowId


class EntryChanges(Changes, EntryChoice):
    pass


class Version(Choice):
    revision: RowId | None = None


class AtCaret(Choice):
    revision: RowId
    offset: int = Field(ge=0, le=2**53)
    branch: bool = False

    def caret(self) -> events.Caret:
        return events.Caret(self.id, self.revision, self.offset)


class Named(Validated):
    name: Phrase


class NewFolder(Named, ForStory):
    pass


class FolderName(Named):
    uid: RowId


class ScriptChoice(Validated):
    id: Text


class ScriptSwitch(ScriptChoice):
    enabled: bool


class ScriptOrder(Validated):
    ids: list[Text]


class ScriptOption(ScriptChoice):
    name: Phrase
    value: Scalar


class ScriptFile(ScriptChoice):
    part: Part
    text: Annotated[str, Field(max_length=MAX_FILE_BYTES)]
    revision: Phrase | None = None


class LoraList(Validated):
    loras: Loras


class DraftModel(Validated):
    name: Name | None
