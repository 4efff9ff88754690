"""The backends. Importing this package is quick: torch is imported when a model loads."""

from pathlib import Path
from typing import Any

from talewright.errors import ModelError
from talewright.modeling.model import InferenceModel, ModelSource, Progress


def find_model(name: str, *, threads: int | None = None, trust_code: bool = False) -> ModelSource:
    """The source for a folder or a hub id. Nothing is read until it is loaded."""

    def load(progress: Progress) -> InferenceModel[Any]:
        from talewright.modeling.backends.hub import fetch

        if name.lower().endswith(".gguf") or "://" in name:
            raise ModelError(
                f"{name} cannot be loaded: GGUF files and remote servers are not supported. "
                "Give --model a Hugging Face id or a folder with a transformers model."
            )
        folder = Path(name).expanduser()
        if not folder.is_dir():
            folder = fetch(name, progress, with_code=trust_code)
        progress("Starting PyTorch", None)
        from talewright.modeling.backends.hf_loading import load_model

        return load_model(name, folder, progress, threads=threads, trust_code=trust_code)

    return ModelSource(name, load)
