"""Records of replies, when the model is not quite the one that wrote them."""

import pytest

from talewright.errors import ConflictError
from talewright.modeling.backends import find_model
from talewright.modeling.choice import Lora, ModelChoice
from talewright.modeling.gen_state import GenState
from talewright.session.launch import Launch
from tests.support import tiny_gguf
from tests.support.driver import PLAIN
from tests.support.model_folders import write_lora, write_model


@pytest.fixture
def start(open_session):
    def start_(model=None, lua=()):
        writer = open_session(Launch(find_model, model, threads=1), lua=lua)
        writer.set(max_length=12, sampler_full_determinism=True, **PLAIN)
        writer.session.settle()
        return writer

    return start_


@pytest.fixture
def tiny(tmp_path):
    return write_model(tmp_path / "tiny")


def replay(writer):
    return writer.session.replay(writer.path[1].id)


@pytest.mark.parametrize("is_old_record", [False, True])
def test_a_smaller_vocabulary_under_the_same_name(start, tmp_path, monkeypatch, is_old_record):
    tiny_gguf.require_llama_cpp()
    if is_old_record:
        monkeypatch.setattr("talewright.session.turn.signed", lambda record, *_, **__: record)
    path = str(tiny_gguf.write_model(tmp_path / "m.gguf"))
    writer = start(path)
    writer.submit("Fog a Fog a Fog")
    assert replay(writer).is_same
    writer.session.close()
    monkeypatch.setattr(tiny_gguf, "WORDS", tiny_gguf.WORDS[:1])
    monkeypatch.setattr(tiny_gguf, "PIECES", tiny_gguf.PIECES[:260])
    writer = start(str(tiny_gguf.write_model(path)))
    assert writer.submit("On").error is None
    with pytest.raises(ConflictError, match="another vocabulary"):
        replay(writer)


def test_another_vocabulary_of_the_same_size_is_told_apart(start, tiny):
    start(tiny).submit("Go")
    with pytest.raises(ConflictError, match="another vocabulary"):
        replay(start(write_model(tiny, other_vocabulary=True)))


def test_a_relative_name_is_the_same_model_at_the_next_start(start, tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    writer = start(tiny)
    writer.session.models.load(ModelChoice(name="tiny"))
    writer.submit("Go")
    monkeypatch.chdir(tiny)
    assert replay(start()).is_same


def test_other_loras_or_weights_are_named(start, tiny, tmp_path):
    writer = start(tiny)
    writer.submit("Go")
    writer.session.models.set_loras([Lora(path=write_lora(tmp_path / "noir"), scale=0.5)])
    with pytest.raises(ConflictError, match=r"with no LoRA, and now .*noir at 0\.5"):
        replay(writer)
    writer.session.models.load(ModelChoice(name=tiny, options={"quantize": "int8"}))
    writer.session.settle()
    with pytest.raises(ConflictError, match="unquantised weights, and now it has int8"):
        replay(writer)


def test_candidates_that_a_script_had_side_by_side_are_replayed_so(start, tiny, monkeypatch):
    def note(*arguments, in_turn, **named):
        noted.append(in_turn)
        return GenState(*arguments, in_turn=in_turn, **named)

    noted, writer = [], start(tiny, lua=["return { genmod = function() end }"])
    writer.set(parallel_candidates=False)
    writer.submit("Go")
    monkeypatch.setattr("talewright.session.replay.GenState", note)
    assert (replay(writer).is_same, noted) == (True, [False])
