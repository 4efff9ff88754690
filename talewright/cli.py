"""The command line. Every script's process imports this again, so the rest is imported late."""

import argparse
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from platformdirs import user_data_path

from talewright import __version__
from talewright.errors import TalewrightError

STARTER_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"


def main(arguments: Sequence[str] | None = None) -> None:
    options = _parser().parse_args(arguments)
    try:
        from talewright.serve import serve

        serve(**vars(options))
    except TalewrightError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="talewright",
        description="Write and play stories with a language model.",
        # An abbreviation that works today would stop working when a similar flag is added.
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--model", default=STARTER_MODEL, help="a hub id or a folder (default: %(default)s)")
    add("--port", type=_whole_number(0, 65535), default=5000, help="default: %(default)s")
    add("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    add(
        "--data-dir",
        type=lambda text: Path(text).expanduser(),
        default=user_data_path("talewright", appauthor=False),
        metavar="FOLDER",
        help="where stories, settings and scripts are kept (default: %(default)s)",
    )
    add(
        "--context",
        type=_whole_number(2, 2**24),
        metavar="TOKENS",
        help="the context length for this run, which no request can exceed",
    )
    add("--threads", type=_whole_number(1, 1024), metavar="N", help="CPU threads for the model")
    add(
        "--userscript",
        dest="scripts",
        type=_file,
        action="append",
        default=[],
        metavar="PATH",
        help="use this Lua script in place of the stored choice; repeat it for more, in order",
    )
    add("--no-browser", dest="open_browser", action="store_false", help="do not open the page")
    add("--trust-remote-code", action="store_true", help="let the model run Python code of its own")
    add("--version", action="version", version=f"%(prog)s {__version__}")
    return parser


def _whole_number(lowest: int, highest: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if text.isdecimal() and lowest <= int(text) <= highest:
            return int(text)
        raise argparse.ArgumentTypeError(f"{text} is not a whole number from {lowest} to {highest}")

    return parse


def _file(text: str) -> Path:
    path = Path(text).expanduser()
    if not path.is_file():
        raise argparse.ArgumentTypeError(f"there is no file {text}")
    return path
