"""Loading a transformers model from a folder onto the best device at hand."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer
from transformers.utils import logging as transformers_logging

from talewright.errors import ModelError, OutOfMemoryError
from talewright.modeling.backends.hf_models import wrap
from talewright.modeling.backends.hf_tokenizer import HFTokenizer
from talewright.modeling.backends.torch_memory import advice_if_out_of_memory
from talewright.modeling.model import InferenceModel, LoadCancelledError, Progress

_MEMORY_ADVICE = "Close other programs, or choose a smaller model with --model."


def load_model(
    name: str, folder: Path, progress: Progress, *, threads: int | None, trust_code: bool
) -> InferenceModel[Any]:
    if not (folder / "config.json").is_file():
        raise ModelError(f"{name} has no config.json. Give --model the folder that holds it.")
    if threads:
        torch.set_num_threads(threads)
    try:
        with advice_if_out_of_memory(_MEMORY_ADVICE), _reporting_to(progress):
            return _load(name, folder, trust_code)
    except (LoadCancelledError, ModelError):
        raise
    except Exception as error:
        # A folder can be wrong in more ways than transformers has exception classes for.
        raise ModelError(_explain(name, error)) from error


def _load(name: str, folder: Path, trust_code: bool) -> InferenceModel[Any]:
    config = AutoConfig.from_pretrained(folder, trust_remote_code=trust_code)
    tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=trust_code)
    if not tokenizer.encode("a", add_special_tokens=False):
        raise ModelError(f"{name} has no tokenizer. Put its tokenizer.json beside config.json.")
    with torch.device("meta"):
        outline = AutoModelForCausalLM.from_config(config, trust_remote_code=trust_code)
    device, dtype = _placement(name, outline.num_parameters())
    network, report = AutoModelForCausalLM.from_pretrained(
        folder, dtype=dtype, trust_remote_code=trust_code, output_loading_info=True
    )
    if missing := report["missing_keys"]:
        # Transformers fills them at random, and the model would write nonsense.
        raise ModelError(
            f"{name} lacks {len(missing)} of the weights that a language model needs, such as "
            f"{min(missing)}. Choose a causal language model with --model."
        )
    ends = network.generation_config.eos_token_id
    end_ids = [ends] if isinstance(ends, int) else ends or []
    size = config.get_text_config(decoder=True).vocab_size
    vocabulary = HFTokenizer(tokenizer, size, end_ids)
    # This reads every token once, which the first turn should not have to wait for.
    _ = vocabulary.bracket_ids
    return wrap(name, network.to(device), vocabulary)


def _placement(name: str, parameter_count: int) -> tuple[str, torch.dtype]:
    """The device, and the fastest type of number in which the weights fit on it."""
    device, free_bytes = "cpu", psutil.virtual_memory().available
    dtypes = [torch.float32, torch.bfloat16]
    if torch.cuda.is_available():
        device, free_bytes = "cuda", torch.cuda.mem_get_info()[0]
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        dtypes = [torch.bfloat16 if native else torch.float16]
    elif torch.backends.mps.is_available():
        device, dtypes = "mps", [torch.float16]
    # Checked beforehand, because a system that runs out of memory kills the server unasked.
    for dtype in dtypes:
        if parameter_count * dtype.itemsize < free_bytes:
            return device, dtype
    raise OutOfMemoryError(
        f"{name} needs {parameter_count * dtypes[-1].itemsize / 1e9:,.1f} GB of memory on "
        f"{device.upper()}, and {free_bytes / 1e9:,.1f} GB are free. {_MEMORY_ADVICE}"
    )


@contextmanager
def _reporting_to(progress: Progress) -> Iterator[None]:
    """Send the progress bar of transformers to `progress`, which may cancel the load."""

    def report(items: Collection[Any]) -> Iterator[Any]:
        for done, item in enumerate(items):
            progress("Loading", done / len(items))
            yield item

    def make_bar(default: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        ours = kwargs.get("desc") == "Loading weights"
        return report(args[0]) if ours else default(*args, **kwargs)

    progress("Loading", 0.0)
    previous = transformers_logging.set_tqdm_hook(make_bar)
    try:
        yield
    finally:
        transformers_logging.set_tqdm_hook(previous)


def _explain(name: str, error: Exception) -> str:
    if "trust_remote_code" in str(error):
        return (
            f"{name} needs to run Python code of its own. "
            "If you trust its authors, start again with --trust-remote-code."
        )
    cause = str(error).strip().partition("\n")[0][:300].rstrip(".")
    return (
        f"{name} could not be loaded: {cause}. "
        "Check that it is a complete causal language model, or choose another with --model."
    )
