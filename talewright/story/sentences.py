"""The end of a story, cut into the sentences by which its context is measured."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

# Spaces go with the next sentence, as tokenizers join them to the next word.
_SENTENCE_END = re.compile(r"[.!?…][\"'”’)\]*]{0,4}(?=\s)|[。！？][」』”]?|\S(?=\n)")


class Sentence(NamedTuple):
    text: str
    chunks_after: int
    """How many whole chunks follow the start of this sentence."""


def split_sentences(text: str) -> list[str]:
    cuts = [0, *(match.end() for match in _SENTENCE_END.finditer(text)), len(text)]
    return [text[start:end] for start, end in pairwise(cuts) if start < end]


def recent_sentences(chunks: Sequence[str], max_chars: int) -> list[Sentence]:
    """Newest first, from the last `max_chars` characters. Older text is not looked at."""
    recent: list[str] = []
    chars = 0
    for chunk in reversed(chunks):
        if chars >= max_chars:
            break
        if chunk:
            recent.append(chunk)
            chars += len(chunk)
    chunk_reaches = list(accumulate(map(len, recent)))
    texts = split_sentences("".join(reversed(recent))[-max_chars:])[::-1]
    return [
        Sentence(text, bisect_left(chunk_reaches, reach + 1))
        for text, reach in zip(texts, accumulate(map(len, texts)), strict=True)
    ]
