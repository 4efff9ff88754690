"""What happens to text on its way into the story, from the writer and from the model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from talewright.story.settings import FormatSettings, StorySettings
from talewright.validation import MAX_TEXT_CHARS

_SPECIAL_CHARACTERS = "#/@%{}+=~|^\\"
# Up to the last sentence end, with the quotation mark that closes it.
_WHOLE_SENTENCES = re.compile(r".*[.!?。！？][\"”」』]?", re.DOTALL)
_QUOTED = re.compile(r'["“]([^"“”]*)["”]')


def last_text(chunks: Sequence[str]) -> str:
    """That of the last passage that has not been deleted."""
    return next(filter(None, reversed(chunks)), "")


def _saying(words: str) -> str:
    if quoted := _QUOTED.fullmatch(words):
        words = quoted[1].strip()
    return f'You say, "{words}{"." if words[-1].isalnum() else ""}"' if words else ""


@dataclass(frozen=True)
class Formatter:
    story: StorySettings
    options: FormatSettings
    is_action: bool = False
    """The writer typed a deed in adventure mode, not a piece of the story."""
    is_speech: bool = False
    """That deed is to say the text."""

    def input(self, text: str, preceding: str) -> str:
        """`preceding` is the last passage, and empty before the story has begun."""
        text = text.replace("\r\n", "\n")
        if not text.strip(" "):
            return ""
        if self.story.mode == "instruct":
            return ("\n\n" if preceding else "") + f"{text.strip()}\n\n" if text.strip() else ""
        if not preceding:
            return text
        if self.is_action:
            deed = re.sub(r"\n+", " ", text.strip().lstrip("> "))
            deed = _saying(deed) if self.is_speech else deed
            return f"\n\n> {deed}\n" if deed else ""
        if self.story.mode == "chat":
            said = text.rstrip("\n")
            label = f"{self.story.botname}:" if self.story.botname else ""
            return f"\n{self.story.chatname}: {said}\n{label}"
        joined = not text[0].isspace() and not preceding.endswith(" ")
        return f" {text}" if self.options.frmtadsnsp and joined else text

    def submission(self, text: str) -> str:
        """The input as it is stored, once scripts have seen it."""
        return self._collapse(text).rstrip(" ")

    def output(self, text: str, *, keep_unfinished: bool = False) -> str:
        mode, options = self.story.mode, self.options
        if mode == "adventure" and ">" in text:
            text = text.partition(">")[0].rstrip("\n ")
        trims = options.frmttriminc and mode != "chat" and not keep_unfinished
        if trims and (whole := _WHOLE_SENTENCES.match(text)):
            text = whole[0]
        if options.frmtrmblln or mode == "chat":
            text = re.sub(r"\n\n+", "\n", text)
        if mode == "chat":
            text = text.removeprefix("\n")
        if options.frmtrmspch:
            removed = _SPECIAL_CHARACTERS + ("" if self.is_action else "<>")
            text = text.translate(dict.fromkeys(map(ord, removed)))
        if options.singleline:
            text = re.sub(r"\A\s*\n", "", text).partition("\n")[0]
        name = re.escape(self.story.chatname)
        # The output length may run out just before the colon.
        if mode == "chat" and (turn := re.search(rf"\s{name}:|\n{name}\Z", text)):
            text = text[: turn.start()].rstrip()
        return text

    def reply(self, text: str, preceding: str, *, keep_unfinished: bool = False) -> str:
        """The output as it is stored. An empty one is not."""
        text = text.partition("<|endoftext|>")[0].replace("</s>", "")
        text = self.output(text, keep_unfinished=keep_unfinished)
        if self.options.singleline and text and not preceding.endswith("\n"):
            text += "\n"
        for rule in self.options.substitutions:
            # Rules that feed one another could grow the text without bound.
            if len(text) + text.count(rule.find) * len(rule.replace) <= MAX_TEXT_CHARS:
                text = text.replace(rule.find, rule.replace)
        return self._collapse(text)

    def _collapse(self, text: str) -> str:
        return re.sub(" {2,}", " ", text) if self.options.collapse_spaces else text
