"""Where words end, and where two texts need a space between them."""

import regex

_WITHOUT_SPACES = (
    r"\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
)
# A letter, digit or mark of a script whose words stand alone. Korean has spaces, but joins its
# particles to the word before.
WORD_CHARACTER = regex.compile(
    rf"[[[\p{{L}}\p{{N}}]--[{_WITHOUT_SPACES}\p{{Hangul}}]]\p{{Inherited}}"
    rf"[\p{{M}}--[{_WITHOUT_SPACES}]]]",
    regex.V1,
)

_LOOKED_AT_CHARS = 200
_UNSPACED = regex.compile(rf"[[{_WITHOUT_SPACES}！？，：；（）]--\p{{Inherited}}]", regex.V1)
# A quotation mark opens in one language and closes in another, so its neighbours decide.
_EITHER_WAY = r"""[\p{Pi}\p{Pf}"'*_`]"""
_LEFT_OPEN = regex.compile(
    rf"(?:[\s\p{{Ps}}\p{{Pd}}\p{{Sc}}/¿¡](?<!\d\s?\p{{Sc}})|(?:^|[\s\p{{Ps}}]){_EITHER_WAY}+"
    r"|(?i:\b(?:[cdjlmnst]|qu|dell|all|un))['’])\Z"
)
_FRENCH_CLOSE = regex.compile(r"«[^«»]*»\Z")
_WORD_START = regex.compile(rf"(?:«\s|[(\[„‚¿¡]|{_EITHER_WAY})*[\p{{L}}\p{{N}}\p{{Sc}}\p{{So}}#@&]")
_CONTRACTION = regex.compile(r"(?:['’](?:s|d|t|m|ll|re|ve)|n['’]t)\b")


def is_inside_word(text: str, offset: int) -> bool:
    return 0 < offset < len(text) and all(map(WORD_CHARACTER.match, text[offset - 1 : offset + 1]))


def needs_space(before: str, after: str) -> bool:
    """Whether two words would touch, in a script that puts spaces between words."""
    before, after = before[-_LOOKED_AT_CHARS:], after[:_LOOKED_AT_CHARS]
    word = _WORD_START.match(after)
    if not (before and word) or _UNSPACED.search(before[-1] + word[0]):
        return False
    if before[-1].isalpha() and _CONTRACTION.match(after):
        return False
    return bool(_FRENCH_CLOSE.search(before) or not _LEFT_OPEN.search(before))


def spaced_after(before: str, text: str) -> str:
    return f" {text}" if needs_space(before, text) else text
