"""What a story without a title is called."""

MAX_LINE_CHARS = 60


def first_line(text: str) -> str:
    """A long one is cut after a word, if its script has spaces."""
    line = " ".join(text.lstrip().partition("\n")[0].split())
    if len(line) <= MAX_LINE_CHARS:
        return line
    return line[: MAX_LINE_CHARS + 1].rpartition(" ")[0] or line[:MAX_LINE_CHARS]
