"""Files that would have llama.cpp abort the whole process."""

import psutil
import pytest

from talewright.errors import ModelError
from talewright.modeling.model import LoadCancelledError
from tests.support.tiny_gguf import (
    ARCHITECTURES,
    load_with_trial,
    require_llama_cpp,
    write_lora,
    write_model,
)

require_llama_cpp()


@pytest.mark.parametrize(
    ("settings", "quoted"),
    [
        ({"rope.scaling.type": "newer"}, "rope_scaling_type"),
        ({"block_count": 0}, "GGML_ASSERT"),
        ({"block_count": 600}, "GGML_ASSERT"),
        ({"expert_count": 9999}, "n_expert"),
        ({"expert_used_count": 2}, "n_expert_used"),
    ],
)
def test_a_fatal_setting_is_an_error_that_quotes_llama_cpp(tmp_path, settings, quoted):
    with pytest.raises(ModelError, match=rf"crash \([^/]*{quoted}"):
        load_with_trial(write_model(tmp_path / "tale.gguf", settings=settings))


@pytest.mark.parametrize("damaged", [b"<0xF1>", b"<0xf2>"], ids=["twice", "missing"])
def test_a_fatal_vocabulary_is_an_error(tmp_path, damaged):
    path = write_model(tmp_path / "tale.gguf")
    path.write_bytes(path.read_bytes().replace(b"<0xF2>", damaged))
    with pytest.raises(ModelError, match="crash"):
        load_with_trial(path)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_a_sound_file_passes(tmp_path, architecture):
    path = write_model(tmp_path / "tale.gguf", architecture)
    assert load_with_trial(path).tokenizer.encode("</s>") == [2]


def test_a_file_that_is_merely_refused_keeps_its_own_explanation(tmp_path):
    with pytest.raises(ModelError, match="is a LoRA"):
        load_with_trial(write_lora(tmp_path / "tale.gguf"))


def test_cancelling_ends_the_child(tmp_path):
    before, children = set(psutil.Process().children()), set()

    def cancel(stage, _):
        if stage == "Checking the file":
            children.update(set(psutil.Process().children()) - before)
            raise LoadCancelledError

    with pytest.raises(LoadCancelledError):
        load_with_trial(write_model(tmp_path / "tale.gguf"), cancel)
    assert [child.is_running() for child in children] == [False]
