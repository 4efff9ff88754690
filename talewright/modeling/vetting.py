"""What can be found wrong with a choice in a moment, before a working model is given up for it."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from talewright.errors import ModelError
from talewright.modeling.backends.remote.address import parse_address
from talewright.modeling.choice import Lora, ModelChoice, local_path
from talewright.modeling.options import kind_of

HUB_SECONDS = 5


def vet(choice: ModelChoice) -> None:
    vet_name(choice.name)
    choice.options.require_fit(choice.name)
    vet_loras(choice.name, choice.loras)
    if choice.draft:
        vet_draft(choice.name, choice.draft)


def vet_name(name: str) -> None:
    kind = kind_of(name)
    if kind == "remote":
        parse_address(name)
    elif path := local_path(name):
        _vet_gguf_file(path) if kind == "gguf" else _vet_folder(path)
    elif kind == "gguf":
        parts = name.split("/")
        if len(parts) < 3 or local_path(parts[0]):
            raise ModelError(f"There is no file {name}. On the hub, it is owner/model/file.gguf.")
        _vet_on_hub(name, "/".join(parts[:2]), "/".join(parts[2:]))
    else:
        _vet_on_hub(name, name, "config.json")
    if kind == "gguf" and not find_spec("llama_cpp"):
        raise ModelError(
            "GGUF files need llama-cpp-python, which is not installed. "
            'Run `python3 run.py --install-gguf`, or `pip install ".[gguf]"`, and try again.'
        )


def vet_loras(model: str, loras: Sequence[Lora]) -> None:
    if loras and kind_of(model) == "remote":
        raise ModelError("Another server's model cannot take a LoRA here. Apply it on that server.")
    paths = [local_path(lora.path) for lora in loras]
    for lora, path in zip(loras, paths, strict=True):
        if path is None:
            raise ModelError(f"There is no LoRA at {lora.path}. Give its folder or its file.")
        if paths.count(path) > 1:
            raise ModelError(f"{lora.path} is listed twice. List it once, with a larger scale.")


def vet_draft(model: str, draft: str) -> None:
    if "remote" in (kind_of(model), kind_of(draft)):
        raise ModelError("A draft model works only where both models run on this machine.")
    vet_name(draft)


def _vet_folder(path: Path) -> None:
    if not local_path(str(path / "config.json")):
        raise ModelError(f"{path} has no config.json. Give a model's folder, or a .gguf file.")


def _vet_gguf_file(path: Path) -> None:
    try:
        if path.is_file():
            with path.open("rb") as file:
                if file.read(4) == b"GGUF":
                    return
    except OSError as error:
        raise ModelError(f"{path} cannot be read: {error.strerror}.") from error
    raise ModelError(f"{path} is not a GGUF file. Download it again, or choose another.")


def _vet_on_hub(name: str, repo: str, file: str) -> None:
    from huggingface_hub import errors, get_hf_file_metadata, hf_hub_url, try_to_load_from_cache

    missing = f"No model named {name} was found, on this machine or on huggingface.co."
    try:
        if not isinstance(try_to_load_from_cache(repo, file), str):
            get_hf_file_metadata(hf_hub_url(repo, file), timeout=HUB_SECONDS)
    except errors.GatedRepoError:
        raise ModelError(
            f"{repo} is gated. Accept its terms at https://huggingface.co/{repo}, "
            "run `hf auth login`, and try again."
        ) from None
    except errors.HFValidationError:
        raise ModelError(f"{missing} Check the spelling.") from None
    except errors.RemoteEntryNotFoundError:
        raise ModelError(
            f"{repo} has no {file}. Check the spelling; a GGUF file is named owner/model/file.gguf."
        ) from None
    except Exception as error:
        is_answer = isinstance(error, errors.HfHubHTTPError) and error.response.status_code < 429
        raise ModelError(
            f"{missing} Check the spelling; for a private model, run `hf auth login` first."
            if is_answer
            else f"{name} is not on this machine, and huggingface.co could not be reached. "
            "Connect to the internet and try again."
        ) from error
