"""Trying a file in a child process, since llama.cpp answers many a wrong value by aborting."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, TimeoutExpired

import llama_cpp as llama

from talewright.errors import ModelError
from talewright.modeling.backends.child import start_child
from talewright.modeling.backends.gguf.native import ModelFile, NativeError, checked
from talewright.modeling.backends.gguf.tokenizer import GGUFTokenizer
from talewright.modeling.model import Progress

_REPORT_SECONDS = 0.1
_LONGEST_QUOTE = 300
_SOURCE_LINE = re.compile(r"^.*\.(c|cpp|h):\d+: ")
# Between them they have each byte that UTF-8 uses, and so call for each byte token.
_CODE_POINTS = (*range(0x801), *range(0x1000, 0x110000, 0x1000))


def require_harmless(name: str, path: Path, progress: Progress) -> None:
    """A file that llama.cpp merely refuses will pass, for the real load to explain."""
    with start_child(__name__, str(path), stdin=DEVNULL, stdout=DEVNULL, stderr=PIPE) as child:
        try:
            output = None
            while output is None:
                progress("Checking the file", None)
                with suppress(TimeoutExpired):
                    _, output = child.communicate(timeout=_REPORT_SECONDS)
        finally:
            child.kill()
    if child.returncode:
        last_line = _SOURCE_LINE.sub("", output.strip().rpartition("\n")[2])
        quote = " ".join(last_line.split())[:_LONGEST_QUOTE] or f"exit code {child.returncode}"
        raise ModelError(
            f"{name} makes llama.cpp crash ({quote}). The file is damaged, or newer than this "
            "Talewright: download it again, or choose another."
        )


def _go_through_the_motions(path: Path) -> None:
    """All that a load does with the vocabulary and the settings. No weight is read."""
    outline = ModelFile(path, vocab_only=True)
    if outline.can_write:
        GGUFTokenizer(outline).encode("".join(map(chr, _CODE_POINTS)))
        file = ModelFile(path, no_alloc=True, load_mode=llama.LLAMA_LOAD_MODE_NONE, n_gpu_layers=0)
        # A context lays out the computation, which is where shapes are checked.
        parameters = llama.llama_context_default_params()
        llama.llama_free(checked(llama.llama_init_from_model, file.pointer, parameters))


if __name__ == "__main__":
    # A backtrace would follow the line that gives the reason.
    os.environ["GGML_NO_BACKTRACE"] = "1"
    with suppress(NativeError):
        _go_through_the_motions(Path(sys.argv[1]))
