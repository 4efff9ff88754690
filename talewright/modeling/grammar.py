"""Constrained output: which tokens keep a reply on its way to a value that fits a schema."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
from llguidance import LLMatcher, LLParserLimits, LLTokenizer, TokenizerWrapper
from numpy.typing import NDArray

from talewright.errors import TalewrightError
from talewright.modeling.json_schema import MAX_DECIMAL_PLACES, grammar_source
from talewright.modeling.json_spelling import Spelling
from talewright.modeling.tokenizer import Tokenizer

# llguidance's trie cannot hold a token of more than about a thousand bytes.
_MAX_TOKEN_BYTES = 512


class GrammarError(TalewrightError):
    """A schema cannot be used, or a reply cannot be kept to it."""


@dataclass(frozen=True)
class Grammar:
    """A compiled schema. Any number of generations with the same tokenizer can share it."""

    schema: Mapping[str, Any]
    _start: LLMatcher
    _tokens: list[bytes]
    _spelling: Spelling

    @classmethod
    def from_json_schema(
        cls, schema: Mapping[str, Any], tokenizer: Tokenizer, *, decimal_places: int = 3
    ) -> Self:
        if not 0 <= decimal_places <= MAX_DECIMAL_PLACES:
            raise GrammarError(
                f"decimal_places should be from 0 to {MAX_DECIMAL_PLACES}, not {decimal_places}."
            )
        try:
            source = grammar_source(schema, decimal_places)
        except (ValueError, TypeError, OverflowError) as error:
            raise GrammarError(f"The schema cannot be used: {error}.") from error
        table = _TokenTable.of(tokenizer)
        limits = LLParserLimits(verbose_errors=False)
        start = LLMatcher(table.trie, source, log_level=0, limits=limits)
        # A schema that only refers to itself compiles, and fails at its first token.
        start.compute_bitmask()
        if start.is_error():
            raise GrammarError(f"The schema cannot be used: {_cause(start)}.")
        return cls(schema, start, table.tokens, table.spelling(decimal_places))

    def cursor(self) -> "Cursor":
        return Cursor(self._start, self._tokens, self._spelling)


class Cursor:
    """One sequence's place in a grammar."""

    def __init__(self, start: LLMatcher, tokens: list[bytes], spelling: Spelling) -> None:
        self._start = start
        self._token_bytes = tokens
        self._spelling = spelling
        self._restart()

    def move_to(self, tokens: list[int]) -> None:
        """Stand after `tokens`, whether or not they continue those of the last call."""
        if tokens[: len(self._tokens)] != self._tokens:
            self._restart()
        new = tokens[len(self._tokens) :]
        fitting = self._matcher.try_consume_tokens(new)
        self._raise_if_stuck()
        if fitting < len(new):
            raise GrammarError(
                "A script rewrote the reply into text that does not fit the schema. "
                "Switch off the script, and try again."
            )
        self._tokens += new
        self._text += b"".join(self._token_bytes[token] for token in new)

    @property
    def may_end(self) -> bool:
        """Whether the text is a value. If it is a bare number, it may also go on."""
        return self._matcher.is_accepting()

    @property
    def must_end(self) -> bool:
        return self.may_end and not self.continuations().any()

    def continuations(self) -> NDArray[np.bool]:
        """A mask of the tokens that add to the value."""
        bits = np.frombuffer(self._matcher.compute_bitmask(), np.uint8)
        self._raise_if_stuck()
        fitting = np.unpackbits(bits, count=len(self._token_bytes), bitorder="little").view(np.bool)
        well_spelt = fitting.copy()
        well_spelt[self._spelling.offenders(self._text)] = False
        # The schema comes first, where it has a constant such as 3.14159.
        return well_spelt if self.may_end or well_spelt.any() else fitting

    def _restart(self) -> None:
        self._matcher = self._start.deep_copy()
        self._tokens: list[int] = []
        self._text = b""

    def _raise_if_stuck(self) -> None:
        if self._matcher.is_error():
            raise GrammarError(
                f"The reply cannot be kept to the schema: {_cause(self._matcher)}. "
                "Try a simpler schema."
            )


class _TokenTable:
    """What all grammars for one vocabulary share, since it is slow to build."""

    _built: WeakKeyDictionary[Tokenizer, "_TokenTable"] = WeakKeyDictionary()

    @classmethod
    def of(cls, tokenizer: Tokenizer) -> "_TokenTable":
        table = cls._built.get(tokenizer)
        if table is None or table._vocabulary != tokenizer.vocabulary:
            table = cls._built[tokenizer] = cls(tokenizer)
        return table

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._vocabulary = tokenizer.vocabulary
        self._spellings: dict[int, Spelling] = {}
        markers = {*tokenizer.control_tokens, *tokenizer.end_ids}
        # llguidance never allows a token that has no bytes.
        self.tokens = [
            b"" if token in markers or len(data) > _MAX_TOKEN_BYTES else data
            for token, data in enumerate(self._vocabulary)
        ]
        wrapper = TokenizerWrapper(_Wrappable(self.tokens))
        self.trie = LLTokenizer(wrapper, slices=LLTokenizer.json_slices())

    def spelling(self, decimal_places: int) -> Spelling:
        if decimal_places not in self._spellings:
            self._spellings[decimal_places] = Spelling(self.tokens, decimal_places)
        return self._spellings[decimal_places]


class _Wrappable:
    """What `TokenizerWrapper` reads. It has no `__call__`, which only forcing would use."""

    def __init__(self, tokens: list[bytes]) -> None:
        # llguidance needs an end token, and some models have none. This one has no logit.
        self.tokens = [*tokens, b"\xff<end>"]
        self.eos_token_id = len(tokens)
        self.bos_token_id = None


def _cause(matcher: LLMatcher) -> str:
    """llguidance's error on one line, less the listing of a source that the user never wrote."""
    cause = re.split(r"\n +1 \||\n<", matcher.get_error())[0]
    cause = cause.rpartition("failed to compile JSON schema: ")[2]
    if cause == "NoExtensionBias":
        return "no value fits it"
    # The option that it goes on to suggest would let invalid values through.
    cause = cause.replace(
        ". Enable 'coerce_one_of' option to approximate oneOf with anyOf",
        " where a value could fit two choices. Use anyOf",
    )
    return " ".join(cause.split())[:300].rstrip(".")
