"""The flags of `talewright` itself."""

import argparse

from talewright import __version__
from talewright.flags.common import add_data_dir, add_model_flags
from talewright.flags.values import existing_file, whole_number


def server_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="talewright",
        description="Write and play stories with a language model.",
        epilog="To time a model, there is `talewright bench --help`, "
        "and for the authors of scripts, `talewright script --help`.",
        # An abbreviation that works today would stop working when a similar flag is added.
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--port", type=whole_number(0, 65535), default=5000, help="default: %(default)s")
    add("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    add_data_dir(parser, "where stories, settings and scripts are kept")
    add(
        "--context",
        type=whole_number(2, 2**24),
        metavar="TOKENS",
        help="the context length for this run, which no request can exceed",
    )
    add(
        "--userscript",
        dest="scripts",
        type=existing_file,
        action="append",
        default=[],
        metavar="PATH",
        help="use this Lua script in place of the stored choice; repeat it for more, in order",
    )
    add("--no-browser", dest="open_browser", action="store_false", help="do not open the page")
    add("--version", action="version", version=f"%(prog)s {__version__}")
    add_model_flags(parser, "the last one chosen in the page, or else a small starter")
    return parser
