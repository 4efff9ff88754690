"""Finding the browser that the tests drive."""

from __future__ import annotations

import shutil

NAMES = (
    # Without a window's own pages to draw, it opens a tab in a third of the time.
    "chromium-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)


def find_chromium() -> str | None:
    """The system's Chromium. Where there is none, Playwright uses the one that it installed."""
    return next(filter(None, map(shutil.which, NAMES)), None)
