"""Writes the tables at the end of docs/settings.md from the settings' own descriptions.

Run it as `python -m tools.settings_reference`.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from talewright.settings_form import PRESETS, describe_settings
from tools.checkout import ROOT

PAGE = ROOT / "docs" / "settings.md"
MARK = "<!-- The rest is made by `python -m tools.settings_reference`. -->"


def render(page: str) -> str:
    """`page` with its tables made afresh."""
    form = describe_settings()
    presets = (
        (title, text, ", ".join(f"`{name}` {value:g}" for name, value in changes.items()))
        for _, title, text, changes in PRESETS
    )
    parts = ["## Presets", _table(["Preset", "For", "Differs from the defaults in"], presets)]
    parts.append("## All settings")
    for group in form["groups"]:
        rows = (_row(name, form["schema"]["properties"][name]) for name in group["settings"])
        parts += [f"### {group['title']}", _table(["Name", "Default", "Values", "Meaning"], rows)]
    return "\n\n".join([page.partition(MARK)[0] + MARK, *parts]) + "\n"


def _row(name: str, field: Mapping[str, Any]) -> list[str]:
    meaning = f"**{field['title']}.** {field['description']}"
    if isinstance(off := field.get("x-off"), int):
        meaning += f" Off at {off}."
    label = f"`{name}`" + " (story)" * field["x-per-story"]
    return [label, _code(field["default"]), _values(field), meaning]


def _values(field: Mapping[str, Any]) -> str:
    if "anyOf" in field:
        return f"{_values(field['anyOf'][0]) or 'an object'}, or `null`"
    if options := field.get("x-options"):
        return ", ".join(f"{_code(one['value'])} {one['title']}" for one in options)
    if most := field.get("maxItems") or field.get("maxProperties"):
        return f"up to {most:,}"
    if "minimum" not in field:
        return ""
    lowest, highest = field["minimum"], field.get("maximum")
    return f"from {lowest:,}" if highest is None else f"{lowest:,} to {highest:,}"


def _code(value: object) -> str:
    return f"`{json.dumps(value)}`"


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [" | ".join(cell.replace("|", r"\|") for cell in row) for row in (heads, *rows)]
    head, *body = (f"| {line} |" for line in lines)
    return "\n".join([head, "|---" * len(heads) + "|", *body])


if __name__ == "__main__":
    PAGE.write_text(render(PAGE.read_text(encoding="utf-8")), encoding="utf-8", newline="\n")
