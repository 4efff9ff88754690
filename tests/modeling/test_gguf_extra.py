"""Getting llama.cpp. These need no llama.cpp themselves."""

import sys
from pathlib import Path

import pytest

from run import names_gguf_file
from talewright.errors import ModelError
from talewright.modeling.backends.gguf import LLAMA_CPP_VERSION
from tests.support.tiny_gguf import load_with_trial
from tools.checkout import ROOT
from tools.gguf_extra import wheel_folder


def test_without_the_extra_the_error_says_what_to_run(monkeypatch):
    monkeypatch.setitem(sys.modules, "llama_cpp", None)
    with pytest.raises(ModelError, match=r"not installed.*`python3 run\.py --install-gguf`"):
        load_with_trial("owner/tales/tale.gguf")
    with pytest.raises(ModelError, match="There is no file"):
        load_with_trial("mistyped.gguf")


def test_only_the_version_that_the_extra_names_is_accepted(monkeypatch):
    assert f'"llama-cpp-python=={LLAMA_CPP_VERSION}"' in (ROOT / "pyproject.toml").read_text()
    monkeypatch.setattr("talewright.modeling.backends.gguf.version", lambda _: "0.3.1")
    with pytest.raises(ModelError, match=r"0\.3\.1, and must be .*--install-gguf"):
        load_with_trial("owner/tales/tale.gguf")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--port", "1", "--model", "my tales/a.GGUF", "--no-browser"], True),
        (["--model=owner/tales/a.gguf"], True),
        (["--model", "owner/tales-GGUF"], False),
        (["--model", "http://127.0.0.1:1/a.gguf", "--remote-model", "a.gguf"], False),
        (["--model"], False),
        (["--model", "my tales/mistyped.gguf"], False),
        (["--model", "tales/old/mistyped.gguf"], False),
    ],
)
def test_the_run_command_knows_when_it_is_needed(arguments, expected, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("my tales", "tales"):
        Path(folder).mkdir()
    Path("my tales/a.GGUF").touch()
    assert names_gguf_file(arguments) == expected


def test_a_build_for_the_gpu_is_kept_apart(monkeypatch):
    monkeypatch.delenv("CMAKE_ARGS", raising=False)
    plain = wheel_folder()
    assert wheel_folder() == plain
    monkeypatch.setenv("CMAKE_ARGS", "-DGGML_CUDA=on")
    assert wheel_folder() != plain
