"""The token view: how likely each piece of a stored reply was, and what else the model weighed."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate, pairwise

from talewright.modeling.gen_state import GenState, SequenceState
from talewright.modeling.logprobs import Choice
from talewright.modeling.shifting import common_prefix_length
from talewright.story.generations import Piece, Record

LEAST_KEPT_LOGPROB = math.log(0.001)
LEAST_MATCHED_WORDS = 3
"""A shorter run in the middle of rewritten text is mostly a coincidence."""
MAX_WORD_PAIRS = 25_000_000
"""Comparing two texts takes quadratic time. Beyond this, only their two ends are lined up."""

_WORD = re.compile(r" ?\w+|.", re.DOTALL)


@dataclass(frozen=True)
class Alternative:
    text: str
    probability: float


@dataclass(frozen=True)
class ReadToken:
    offset: int
    """Of its text in the passage, in code points."""
    text: str
    probability: float
    alternatives: list[Alternative]
    """The likeliest first, without the token itself."""


def read_tokens(record: Record, text: str) -> list[ReadToken]:
    """The tokens of the reply that still stand, whole, in `text`. This needs no model."""
    pieces = record.candidate.pieces
    runs = _common_runs("".join(piece.text for piece in pieces), text)
    tokens, start, run = [], 0, next(runs, None)
    for piece in pieces:
        end = start + len(piece.text)
        while run and run[0] + run[2] < end:
            run = next(runs, None)
        if run and run[0] <= start:
            others = [Alternative(one, _probability(p)) for one, p in piece.alternatives.items()]
            offset = start - run[0] + run[1]
            tokens.append(ReadToken(offset, piece.text, _probability(piece.logprob), others))
        start = end
    return tokens


def pieces_of(sequence: SequenceState, state: GenState) -> list[Piece]:
    """What is stored of its logprobs. Tokens that share a character make one piece."""
    markers, pieces = state.tokenizer.control_tokens, []
    records = sequence.logprobs
    for (first, _), (end, _) in pairwise(sequence.boundaries if records else []):
        in_story = sequence.lead_bytes if first == 0 else 0
        chosen = [one.chosen for one in records[first:end] if one.chosen.token not in markers]
        if not (text := b"".join(one.data for one in chosen)[in_story:].decode(errors="replace")):
            continue
        alternatives: dict[str, float] = {}
        for one in records[first].top[: state.logprobs]:
            other = _whole_text(one, in_story)
            is_worth_keeping = one.token not in markers and one.logprob >= LEAST_KEPT_LOGPROB
            if is_worth_keeping and other not in ("", text):
                alternatives.setdefault(other, round(one.logprob, 2))
        pieces.append(Piece(text, round(sum(one.logprob for one in chosen), 2), alternatives))
    return pieces


def _whole_text(choice: Choice, skipped_bytes: int) -> str:
    """Empty for part of a character, from which nobody could branch."""
    try:
        return choice.data[skipped_bytes:].decode()
    except UnicodeDecodeError:
        return ""


def _probability(logprob: float) -> float:
    return float(f"{math.exp(logprob):.3g}")


def _common_runs(written: str, text: str) -> Iterator[tuple[int, int, int]]:
    """In order: where each begins in `written`, where in `text`, and its length."""
    old, new = _WORD.findall(written), _WORD.findall(text)
    old_at, new_at = (list(accumulate(map(len, words), initial=0)) for words in (old, new))
    for old_start, new_start, count in _common_words(old, new):
        start = old_at[old_start]
        yield start, new_at[new_start], old_at[old_start + count] - start


def _common_words(old: list[str], new: list[str]) -> Iterator[tuple[int, int, int]]:
    head = common_prefix_length(old, new)
    tail = common_prefix_length(old[head:][::-1], new[head:][::-1])
    # Most texts end in a full stop.
    tail = tail if tail >= LEAST_MATCHED_WORDS else 0
    old_middle, new_middle = old[head : len(old) - tail], new[head : len(new) - tail]
    yield 0, 0, head
    if len(old_middle) * len(new_middle) <= MAX_WORD_PAIRS:
        blocks = SequenceMatcher(None, new_middle, old_middle).get_matching_blocks()
        for new_start, old_start, count in blocks:
            if count >= min(LEAST_MATCHED_WORDS, len(old)):
                yield head + old_start, head + new_start, count
    yield len(old) - tail, len(new) - tail, tail
