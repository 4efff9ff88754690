"""The command line. Every script's process imports this again, so the rest is imported late."""

import argparse
import io
import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from platformdirs import user_data_path

from talewright import __version__
from talewright.errors import TalewrightError

STARTER_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"

Options = dict[str, Any]


def main(arguments: Sequence[str] | None = None) -> None:
    words = sys.argv[1:] if arguments is None else arguments
    # A command has a parser of its own, so that it neither takes nor gets the server's flags.
    match words:
        case ["script", *rest]:
            options = vars(_script_parser().parse_args(rest))
        case _:
            options = vars(_server_parser().parse_args(words))
    run = options.pop("run")
    try:
        run(options)
    except TalewrightError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)


def _serve(options: Options) -> None:
    from talewright.serve import serve

    serve(**options)


def _test_script(options: Options) -> None:
    from talewright.rehearsal.director import rehearse
    from talewright.rehearsal.plan import Plan

    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows cannot take every character of a story.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        failure = rehearse(Plan(**options))
    except TalewrightError as error:
        # As argparse does for a wrong flag, which leaves 1 to mean that the script failed.
        print(error, file=sys.stderr)
        sys.exit(2)
    except BrokenPipeError:
        # As after `| head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    if failure:
        sys.exit(failure)


def _print_definitions(_: Options) -> None:
    print(Path(__file__).resolve().parent / "definitions")


def _server_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="talewright",
        description="Write and play stories with a language model.",
        epilog="For the authors of scripts, there is `talewright script --help`.",
        # An abbreviation that works today would stop working when a similar flag is added.
        allow_abbrev=False,
    )
    parser.set_defaults(run=_serve)
    add = parser.add_argument
    add("--model", default=STARTER_MODEL, help="a hub id or a folder (default: %(default)s)")
    add("--port", type=_whole_number(0, 65535), default=5000, help="default: %(default)s")
    add("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    _add_data_dir(parser, "where stories, settings and scripts are kept")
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


def _script_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="talewright script", description="Tools for the authors of scripts."
    )
    commands = parser.add_subparsers(title="commands", required=True)
    test = commands.add_parser(
        "test",
        help="play a short story with a script and a scripted model",
        description="Play a short story with a script and a scripted model, and print what "
        "happens. The exit status is 1 if the script fails. No file of yours is changed.",
        allow_abbrev=False,
    )
    _add_test_flags(test)
    definitions = commands.add_parser(
        "definitions", help="print the folder of definitions for the Lua language server"
    )
    definitions.set_defaults(run=_print_definitions)
    return parser


def _add_test_flags(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_test_script)
    add = parser.add_argument
    add("script", metavar="FILE", help="a Lua file, or the name of a bundled script")
    add("--config", type=_file, metavar="FILE", help="its config (default: NAME.lua.conf)")
    add("--show-context", action="store_true", help="print each context that the model reads")
    _add_data_dir(parser, "the data folder whose lualibs/ to use")

    group = parser.add_argument_group("steps, taken in order (default: an opening and a turn)")
    step = partial(group.add_argument, dest="steps", action="append", default=[])
    step("--input", type=_input_step, metavar="TEXT", help=r"submit this; \n is a line break")
    step("--retry", action="append_const", const=("retry", ""), help="ask for another reply")
    step("--undo", action="append_const", const=("undo", ""), help="take back the last change")
    step("--redo", action="append_const", const=("redo", ""), help="bring it back")
    step("--pick", type=_pick_step, metavar="N", help="change to the last passage's Nth version")

    group = parser.add_argument_group("the model's lines, used in order")
    line = partial(group.add_argument, action="append", default=[], metavar="TEXT")
    line("--reply", dest="replies", type=_prose, help="what it writes for the next candidate")
    line("--answer", dest="answers", type=_text, help="what it answers to the next `ask`")

    group = parser.add_argument_group("set before the story begins")
    pair = partial(group.add_argument, action="append", default=[], type=_pair)
    pair("--set", dest="settings", metavar="NAME=VALUE", help="a setting, such as mode=adventure")
    pair("--option", dest="options", metavar="NAME=VALUE", help="an option of the script's")
    pair("--lore", metavar="KEYS=TEXT", help="a world-info entry, with commas between its keys")


def _add_data_dir(parser: argparse.ArgumentParser, purpose: str) -> None:
    parser.add_argument(
        "--data-dir",
        type=lambda text: Path(text).expanduser(),
        default=user_data_path("talewright", appauthor=False),
        metavar="FOLDER",
        help=f"{purpose} (default: %(default)s)",
    )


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


def _text(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise argparse.ArgumentTypeError(f"{text!a} is not valid Unicode") from None
    return text


def _prose(text: str) -> str:
    """Few shells make it easy to type a line break."""
    return _text(text).replace(r"\n", "\n")


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = _text(text).partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text} has no = in it")
    return name, value


def _input_step(text: str) -> tuple[str, str]:
    return "input", _prose(text)


def _pick_step(text: str) -> tuple[str, str]:
    return "pick", str(_whole_number(1, 1000)(text))
