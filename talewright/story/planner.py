"""What the model reads, and in which order: a pure function from a story to labelled spans."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal, NamedTuple

from talewright.story.lore import Lorebook, fold
from talewright.story.sentences import Sentence, recent_sentences, split_sentences
from talewright.story.settings import StorySettings

MAX_PROMPT_TOKENS = 512
# Well above the mean of any prose. It bounds how much of a long text is ever tokenised.
MAX_CHARS_PER_TOKEN = 24

# A sentence's age is the number of sentences after it. A kept prompt comes before the newest.
_PROMPT_AGE = -1

TokenCounter = Callable[[str], int]


class Span(NamedTuple):
    source: Literal["genres", "memory", "lore", "prompt", "story", "note"]
    text: str
    uid: int | None = None


class Scan(NamedTuple):
    """Where lore keys are looked for."""

    story: bool = True
    also: str = ""
    """A text that is not itself part of the context."""


@dataclass(frozen=True)
class Plan:
    spans: list[Span]
    keys_found: Collection[str]
    """The lore keys in the scanned part of the context, folded."""
    warnings: list[str]
    """For the writer: what did not fit."""

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)

    @property
    def lore(self) -> list[int]:
        return [span.uid for span in self.spans if span.uid is not None]


def plan_classic(
    chunks: Sequence[str],
    settings: StorySettings,
    book: Lorebook,
    count: TokenCounter,
    max_tokens: int,
    written_lore: Iterable[int] = (),
    scan: Scan = Scan(),  # noqa: B008 (immutable)
) -> Plan:
    """KoboldAI's order: genres, memory, lore, the prompt, and the story with the note inside.

    `written_lore` are the entries that the model's unfinished reply has fired.
    """
    prompt = ""
    if settings.useprompt and len(chunks) > 1:
        prompt, chunks = chunks[0], chunks[1:]
    sentences = recent_sentences(chunks, max_tokens * MAX_CHARS_PER_TOKEN)
    budget = _Budget(count, max_tokens, book)
    # Whatever else is long, the model must see the words that it is to continue.
    newest = sentences[0].text if sentences else ""
    quarter = max(1, max_tokens // 4)
    reserved = min(count(newest), quarter)
    budget.left -= reserved

    top: list[Span] = []
    if settings.genres and budget.take(genres := f"[Genre: {', '.join(settings.genres)}]\n"):
        top.append(Span("genres", genres))
    top.append(Span("memory", budget.take_memory(settings.memory, max_tokens // 2)))
    top += budget.take_lore(book.constants)

    prompt = budget.take_prompt(prompt)
    # The scan goes on until it has covered more than its depth.
    scanned = sentences[: _sentences_covering(sentences, settings.world_info_depth + 1)]
    key_ages, sentence_lore = (
        _scan(book, f"{prompt}\n{scan.also}", scanned) if scan.story else _scan(book, scan.also, [])
    )
    top += budget.take_lore(sentence_lore.get(_PROMPT_AGE, ()))
    note = budget.take_note(settings)
    top += budget.take_lore(written_lore)

    budget.left += reserved
    story: list[Span] = []
    for age, sentence in enumerate(sentences):
        is_whole = budget.take(sentence.text)
        # A long sentence is cut, where leaving it out would leave much of the context unused.
        if not (is_whole or age == 0 or budget.left > quarter):
            break
        story.append(Span("story", sentence.text if is_whole else budget.take_end(sentence.text)))
        top += budget.take_lore(sentence_lore.get(age, ()))
        if not is_whole:
            break
    keys_found = [key for key, age in key_ages.items() if age < len(story)]
    story.insert(_sentences_covering(sentences, settings.authors_note_depth), Span("note", note))

    spans = [*top, Span("prompt", prompt), *reversed(story)]
    return Plan([span for span in spans if span.text], keys_found, budget.warnings())


def plan_plain(text: str, max_tokens: int) -> Plan:
    """A prompt as it came. The caller cuts it to size, token by token."""
    return Plan([Span("story", text[-max_tokens * MAX_CHARS_PER_TOKEN :])], (), [])


def _sentences_covering(sentences: list[Sentence], depth: int) -> int:
    """How many sentences it takes to cover at least `depth` chunks and `depth` sentences."""
    if depth == 0:
        return 0
    return max(depth, 1 + bisect_left(sentences, depth, key=lambda one: one.chunks_after))


def _scan(
    book: Lorebook, prompt: str, sentences: list[Sentence]
) -> tuple[dict[str, int], dict[int, list[int]]]:
    """The age of the sentence in which each key last stands, and the fired entries by that age."""
    folded = [fold(sentence.text) for sentence in sentences]
    # Scanned as one text, since a key such as `Dr. Vey` can look like two sentences.
    story = "".join(reversed(folded))
    in_prompt = {key: len(story) + end for key, end in book.find_keys(fold(prompt))}
    key_ends = dict(book.find_keys(story)) | in_prompt
    reaches = list(accumulate(map(len, folded)))

    def age(end: int) -> int:
        return _PROMPT_AGE if end > len(story) else bisect_left(reaches, len(story) - end + 1)

    lore: dict[int, list[int]] = {}
    for uid, end in sorted(book.fired_by(key_ends).items(), key=lambda fired: -fired[1]):
        lore.setdefault(age(end), []).append(uid)
    return {key: age(end) for key, end in key_ends.items()}, lore


def _spaced(text: str) -> str:
    return text if not text or text.endswith((" ", "\n")) else text + " "


class _Budget:
    """Hands out tokens, first come first served, and notes what had to go without."""

    def __init__(self, count: TokenCounter, tokens: int, book: Lorebook) -> None:
        self.left = tokens
        self._count = count
        self._book = book
        self._offered_lore: set[int] = set()
        self._skipped_lore = 0
        self._warnings: list[str] = []

    def warnings(self) -> list[str]:
        if not self._skipped_lore:
            return self._warnings
        entries = "entry" if self._skipped_lore == 1 else "entries"
        return [
            *self._warnings,
            f"{self._skipped_lore} world info {entries} did not fit the context. "
            "Shorten the world info, or raise the context length.",
        ]

    def take(self, text: str) -> bool:
        if len(text) > self.left * MAX_CHARS_PER_TOKEN or (tokens := self._count(text)) > self.left:
            return not text
        self.left -= tokens
        return True

    def take_memory(self, memory: str, max_tokens: int) -> str:
        max_tokens = min(max_tokens, self.left)
        chars = self._most_chars(len(memory), max_tokens, lambda chars: _spaced(memory[:chars]))
        if chars < len(memory):
            self._warnings.append(
                f"Memory was cut to its first {max_tokens} tokens, which is half of the context. "
                "Shorten it, or raise the context length."
            )
        return kept if self.take(kept := _spaced(memory[:chars])) else ""

    def take_lore(self, uids: Iterable[int]) -> list[Span]:
        spans = []
        for uid in uids:
            content = _spaced(self._book.entries[uid].content)
            if content and uid not in self._offered_lore:
                self._offered_lore.add(uid)
                if self.take(content):
                    spans.append(Span("lore", content, uid))
                else:
                    self._skipped_lore += 1
        return spans

    def take_prompt(self, prompt: str) -> str:
        """Whole sentences from its end."""
        floor = max(0, self.left - MAX_PROMPT_TOKENS)
        self.left -= floor
        kept = ""
        for sentence in split_sentences(prompt[-MAX_PROMPT_TOKENS * MAX_CHARS_PER_TOKEN :])[::-1]:
            if not self.take(sentence):
                break
            kept = sentence + kept
        self.left += floor
        return kept

    def take_note(self, settings: StorySettings) -> str:
        if not settings.authors_note.strip():
            return ""
        template = settings.authors_note_template
        fits = template.count("<|>") * len(settings.authors_note) <= self.left * MAX_CHARS_PER_TOKEN
        if fits and self.take(note := " " + template.replace("<|>", settings.authors_note)):
            return note
        self._warnings.append(
            "The author's note did not fit the context. Shorten it, or raise the context length."
        )
        return ""

    def take_end(self, text: str) -> str:
        """As much of the end of `text` as fits."""
        chars = self._most_chars(len(text), self.left, lambda chars: text[len(text) - chars :])
        return kept if self.take(kept := text[len(text) - chars :]) else ""

    def _most_chars(self, chars: int, max_tokens: int, cut: Callable[[int], str]) -> int:
        """The most of `chars` characters that, cut out by `cut`, stay within `max_tokens`."""
        chars = min(chars, max_tokens * MAX_CHARS_PER_TOKEN)
        if self._count(cut(chars)) <= max_tokens:
            return chars
        return bisect_left(range(1, chars), True, key=lambda n: self._count(cut(n)) > max_tokens)
