"""Figures, printed as soon as they are known."""

from collections.abc import Sequence

import numpy as np


def say(line: str) -> None:
    print(line, flush=True)


def spread(label: str, values: Sequence[float], style: str) -> None:
    figures = {
        "median": np.median(values),
        "mean": np.mean(values),
        "95th": np.percentile(values, 95),
        "most": max(values),
    }
    say(f"  {label:<34}" + "".join(f"{name:>8} {one:>7{style}}" for name, one in figures.items()))


def target(claim: str, measured: str, is_met: bool) -> None:
    say(f"  {'met' if is_met else 'MISSED':<7}{claim}: {measured}")


def at_most(claim: str, value: float, limit: float | None, style: str = ".1%") -> None:
    """Without a limit, the figure is only printed."""
    if limit is None:
        _figure(claim, value, style)
    else:
        target(f"{claim} at most {limit:{style}}", f"{value:{style}}", value <= limit)


def at_least(claim: str, value: float, limit: float | None, style: str = ".2f") -> None:
    if limit is None:
        _figure(claim, value, style)
    else:
        target(f"{claim} at least {limit:{style}}", f"{value:{style}}", value >= limit)


def _figure(claim: str, value: float, style: str) -> None:
    say(f"  {'':<7}{claim.removesuffix(',')}: {value:{style}}")
