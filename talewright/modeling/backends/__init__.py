"""The backends. Importing this package is quick: each is imported when a model needs it."""

from pathlib import Path
from typing import Any

from talewright.errors import ModelError
from talewright.modeling.model import InferenceModel, ModelSource, Progress
from talewright.modeling.options import LoadOptions, kind_of


def find_model(
    name: str,
    options: LoadOptions | None = None,
    *,
    threads: int | None = None,
    trust_code: bool = False,
) -> ModelSource:
    """The source for a folder, a hub id, a GGUF file or a URL. Nothing is read until it loads."""
    chosen = options or LoadOptions()

    def load(progress: Progress) -> InferenceModel[Any]:
        chosen.require_fit(name)
        match kind_of(name):
            case "remote":
                raise ModelError("Remote servers are not supported.")
            case "gguf":
                raise ModelError("GGUF files are not supported.")
            case "pytorch":
                return _load_pytorch(name, chosen, progress, threads, trust_code)

    return ModelSource(name, load)


def _load_pytorch(
    name: str, options: LoadOptions, progress: Progress, threads: int | None, trust_code: bool
) -> InferenceModel[Any]:
    from talewright.modeling.backends.hub import fetch

    folder = Path(name).expanduser()
    if not folder.is_dir():
        folder = fetch(name, progress, with_code=trust_code)
    progress("Starting PyTorch", None)
    from talewright.modeling.backends.hf_loading import load_model

    return load_model(name, folder, progress, threads=threads, trust_code=trust_code)
