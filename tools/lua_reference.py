"""Writes docs/lua-reference.md from the definitions that the Lua language server reads.

Run it as `python -m tools.lua_reference`. It knows only the annotations that those files use.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tools.checkout import ROOT

DEFINITIONS = ROOT / "talewright" / "definitions"
PAGE = ROOT / "docs" / "lua-reference.md"

PARTS = {"bridge.lua": "KoboldAI's API", "talewright.lua": "Talewright's API"}
INTRODUCTION = """\
# Lua reference

<!-- Made by `python -m tools.lua_reference`. Edit talewright/definitions/, and not this page. -->

Everything that a script can call, read and write. [Scripts](scripts.md) explains the hooks, the
limits and the sandbox, and the [tutorial](script-tutorial.md) shows them at work. A `?` marks what
may be left out or nil."""

# A type ends at the first space that is not inside brackets, or before a function's result.
_TYPE = r"(?P<type>(?:\([^)]*\)(?:: )?|<[^>]*>|\S)+)"
_NAMED = re.compile(rf"(?P<name>\S+) {_TYPE} ?(?P<text>.*)")
_RETURNED = re.compile(rf"{_TYPE} ?(?P<name>\w*) ?(?P<text>.*)")


class Value(NamedTuple):
    """A field, a parameter or a result."""

    name: str
    type: str
    text: str


class Function(NamedTuple):
    name: str
    signature: str
    text: str
    parameters: list[Value]
    results: list[Value]


@dataclass
class Class:
    name: str
    parent: str
    text: str
    fields: list[Value]
    functions: list[Function] = field(default_factory=list)


def read_classes(file_name: str) -> list[Class]:
    """A function belongs to the class above it."""
    classes: list[Class] = []
    for block in (DEFINITIONS / file_name).read_text(encoding="utf-8").split("\n\n"):
        text = "\n".join(re.findall(r"^---(?!@)(.*)", block, re.MULTILINE))
        if declared := _annotations(block, "class"):
            name, _, parent = declared[0].partition(" : ")
            classes.append(Class(name, parent, text, _values(block, "field", _NAMED)))
        elif found := re.search(r"^function (\w+)([.:])(\w+)(\(.*\)) end", block, re.MULTILINE):
            owner, separator, name, arguments = found.groups()
            signature = f"{owner.lower()}{separator}{name}{arguments}"
            values = _values(block, "param", _NAMED), _values(block, "return", _RETURNED)
            classes[-1].functions.append(Function(name, signature, text, *values))
    return classes


def _annotations(block: str, tag: str) -> list[str]:
    return re.findall(rf"^---@{tag} (.*)", block, re.MULTILINE)


def _values(block: str, tag: str, pattern: re.Pattern[str]) -> list[Value]:
    values = []
    for line in _annotations(block, tag):
        if not (found := pattern.fullmatch(line)):
            raise ValueError(f"This annotation needs a name and a type: ---@{tag} {line}")
        values.append(Value(**found.groupdict()))
    return values


def render() -> str:
    parts = {title: read_classes(file_name) for file_name, title in PARTS.items()}
    page = _Page({one.name for classes in parts.values() for one in classes})
    contents = "\n".join(
        f"- **{title}:** {', '.join(_link(one.name, one.name) for one in classes)}"
        for title, classes in parts.items()
    )
    paragraphs = [INTRODUCTION, contents]
    for classes in parts.values():
        for one in classes:
            paragraphs += page.describe(one)
    return "\n\n".join(filter(None, paragraphs)) + "\n"


@dataclass
class _Page:
    class_names: set[str]

    def describe(self, one: Class) -> Iterator[str]:
        yield f"## `{one.name}`"
        yield _prose(one.text)
        if one.parent:
            yield f"It has the methods of {self._type(one.parent)}."
        # Such a key only tells the language server that other names are no mistake.
        fields = [value for value in one.fields if value.name not in ("[any]", "[string]")]
        yield _table((f"`{value.name}`", self._type(value.type), value.text) for value in fields)
        for function in one.functions:
            yield f"### `{function.signature}`"
            yield _prose(function.text)
            lines = [self._item(f"`{value.name}`:", value) for value in function.parameters]
            for value in function.results:
                label = f"Returns `{value.name}`:" if value.name else "Returns"
                lines.append(self._item(label, value))
            yield "\n".join(lines)

    def _item(self, label: str, value: Value) -> str:
        return f"- {label} {self._type(value.type)}. {_prose(value.text)}".rstrip()

    def _type(self, type_: str) -> str:
        """With a link to the last class that it names."""
        named = [name for name in re.findall(r"[\w.]+", type_) if name in self.class_names]
        return _link(type_, named[-1]) if named else f"`{type_}`"


def _link(code: str, class_name: str) -> str:
    return f"[`{code}`](#{class_name.replace('.', '').lower()})"


def _prose(text: str) -> str:
    """A star that stands alone is a mark, and not emphasis."""
    return re.sub(r"(?<!\S)\*(?!\S)", r"\\*", text)


def _table(rows: Iterable[tuple[str, str, str]]) -> str:
    cells = [[_prose(cell).replace("|", r"\|") for cell in row] for row in rows]
    lines = [f"| {' | '.join(row)} |" for row in cells]
    return "\n".join(["| Member | Type | Notes |", "|---|---|---|", *lines]) if lines else ""


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8", newline="\n")
