"""The settings that shape a story's text and its context."""

from typing import Annotated, Literal

from pydantic import Field

from talewright.validation import Phrase, Text, Validated

Mode = Literal["story", "adventure", "chat", "instruct"]
Name = Annotated[str, Field(max_length=200, pattern=r"^[^\r\n]*$")]


class StorySettings(Validated):
    """Each story has its own."""

    mode: Mode = "story"
    chatname: Annotated[Name, Field(min_length=1)] = "You"
    botname: Name = "Bot"
    genres: list[Phrase] = Field([], max_length=100)
    memory: Text = ""
    authors_note: Text = ""
    authors_note_template: Text = "[Author's note: <|>]"
    authors_note_depth: int = Field(3, ge=0, le=1000)
    world_info_depth: int = Field(3, ge=0, le=1000)
    world_info_budget: int = Field(50, ge=0, le=100)
    """The share of the context that lore may take, in percent."""
    world_info_recursion: int = Field(0, ge=0, le=10)
    """How many times over the text of fired entries is itself scanned for keys."""
    useprompt: bool = False


class Substitution(Validated):
    find: Annotated[Phrase, Field(min_length=1)]
    replace: Phrase


class FormatSettings(Validated):
    frmtadsnsp: bool = True
    frmttriminc: bool = True
    frmtrmblln: bool = False
    frmtrmspch: bool = False
    singleline: bool = False
    collapse_spaces: bool = True
    substitutions: list[Substitution] = Field([], max_length=1000)
