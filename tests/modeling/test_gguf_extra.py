"""Getting llama.cpp. These need no llama.cpp themselves."""

import sys

import pytest

from run import names_gguf_file
from talewright.errors import ModelError
from tests.support.tiny_gguf import load
from tools.gguf_extra import wheel_folder


def test_without_the_extra_the_error_says_what_to_run(monkeypatch):
    monkeypatch.setitem(sys.modules, "llama_cpp", None)
    with pytest.raises(ModelError, match=r"not installed.*`python3 run\.py --install-gguf`"):
        load("tale.gguf")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--port", "1", "--model", "my tales/a.GGUF", "--no-browser"], True),
        (["--model=owner/tales/a.gguf"], True),
        (["--model", "owner/tales-GGUF"], False),
        (["--model", "http://127.0.0.1:1/a.gguf", "--remote-model", "a.gguf"], False),
        (["--model"], False),
    ],
)
def test_the_run_command_knows_when_it_is_needed(arguments, expected):
    assert names_gguf_file(arguments) == expected


def test_a_build_for_the_gpu_is_kept_apart(monkeypatch):
    monkeypatch.delenv("CMAKE_ARGS", raising=False)
    plain = wheel_folder()
    assert wheel_folder() == plain
    monkeypatch.setenv("CMAKE_ARGS", "-DGGML_CUDA=on")
    assert wheel_folder() != plain
