"""How much the JSON of a request may hold. Parsed, each `[]` takes thirty times its size."""

MAX_VALUES = 500_000
TOO_MANY_VALUES = f"more than {MAX_VALUES:,} values"


class TooManyValuesError(ValueError):
    def __init__(self) -> None:
        super().__init__(f"It has {TOO_MANY_VALUES}")


def require_few_values(data: bytes | str) -> None:
    """Counts them without parsing, in a few passes over the bytes."""
    if len(data) <= MAX_VALUES:
        return
    if isinstance(data, str):
        data = data.encode(errors="replace")
    if _count_values(data) <= MAX_VALUES:
        return
    # Commas and brackets in strings do not count.
    data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    # A value and its name have four quotes at most.
    if data.count(b'"') > 4 * MAX_VALUES:
        raise TooManyValuesError
    if sum(map(_count_values, data.split(b'"')[::2])) > MAX_VALUES:
        raise TooManyValuesError


def _count_values(data: bytes) -> int:
    """Each value but the outermost follows a comma or an opening bracket."""
    return data.count(b",") + data.count(b"[") + data.count(b"{")
