"""GGUF files, run by llama.cpp. Only this file can be imported without the `gguf` extra."""

import importlib
import re
from pathlib import Path, PurePosixPath
from typing import Any

from talewright.errors import ModelError
from talewright.modeling.model import InferenceModel, Progress
from talewright.modeling.options import LoadOptions

_ON_THE_HUB = re.compile(r"(?P<repo>(?P<owner>\w[\w.-]*)/\w[\w.-]*)/(?P<file>.+)")
_PART = re.compile(r"(?P<stem>.*)-\d{5}-of-(?P<count>\d{5})\.gguf")


def load_gguf(
    name: str, options: LoadOptions, progress: Progress, threads: int | None
) -> InferenceModel[Any]:
    progress("Starting llama.cpp", None)
    # First, so that nobody downloads gigabytes only to be told this.
    _require_extra()
    from talewright.modeling.backends.gguf.loading import load_model

    return load_model(name, _locate(name, progress), options, progress, threads)


def _require_extra() -> None:
    # It may have been installed since the last try.
    importlib.invalidate_caches()
    try:
        importlib.import_module("llama_cpp")
    except (ImportError, OSError, RuntimeError) as error:
        state = "is not installed" if isinstance(error, ImportError) else f"is broken ({error})"
        raise ModelError(
            f"GGUF files need llama.cpp, which {state}. In Talewright's folder, run "
            '`python3 run.py --install-gguf`, or `pip install ".[gguf]"` if you installed with '
            "pip. It compiles for about ten minutes. Then choose the file again."
        ) from error


def _locate(name: str, progress: Progress) -> Path:
    """The file, or the first of those into which it is split."""
    hub = _ON_THE_HUB.fullmatch(name)
    if hub and not Path(name).exists() and not Path(hub["owner"]).is_dir():
        from talewright.modeling.backends.hub import fetch_files

        files = _parts(hub["file"])
        return fetch_files(hub["repo"], files, progress) / PurePosixPath(files[0])
    paths = [Path(part).expanduser() for part in _parts(name)]
    for path in paths:
        if not path.is_file():
            raise ModelError(
                f"There is no file {path}. Give --model the path of a GGUF file with all of its "
                "parts, or owner/repository/file.gguf for one on huggingface.co."
            )
    return paths[0]


def _parts(name: str) -> list[str]:
    part = _PART.fullmatch(name)
    numbers = range(1, int(part["count"]) + 1) if part else ()
    return [f"{part['stem']}-{n:05}-of-{part['count']}.gguf" for n in numbers if part] or [name]
