import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors
from transformers import PreTrainedTokenizerFast

from talewright.modeling.backends.hf_tokenizer import HFTokenizer
from talewright.modeling.gen_state import SequenceState
from tests.support.processes import GPT2, SMOL

WORDS = ["▁The", "▁ferry", "▁left", "▁at", "▁mid", "night", "▁Fog", "Fog", "▁a", "▁"]


@pytest.fixture(scope="module")
def sentencepiece():
    """Built as Llama's is: `▁` for a space, bytes as a fallback, and `<s>` in front."""
    pieces = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), *WORDS]
    inner = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], 0, byte_fallback=True))
    inner.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first")
    inner.decoder = decoders.Sequence(
        [
            decoders.Replace("▁", " "),
            decoders.ByteFallback(),
            decoders.Fuse(),
            decoders.Strip(" ", 1),
        ]
    )
    inner.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    wrapped = PreTrainedTokenizerFast(tokenizer_object=inner, bos_token="<s>", eos_token="</s>")
    return HFTokenizer(wrapped, len(pieces) + 3, [])


def written(tokenizer, tokens):
    sequence = SequenceState(0, tokenizer, seed=0)
    sequence.rewrite(tokens)
    return sequence.text


def test_the_first_space_of_a_continuation_is_kept(sentencepiece):
    tokens = sentencepiece.encode("The ferry left at midnight")
    assert len(tokens) == 6
    assert "The ferry" + written(sentencepiece, tokens[2:]) == "The ferry left at midnight"


def test_fallback_bytes_join_into_characters(sentencepiece):
    assert written(sentencepiece, sentencepiece.encode("Fog 龍🦊\n")) == " Fog 龍🦊\n"


def test_ids_that_only_pad_the_logits_are_empty(sentencepiece):
    assert sentencepiece.token_bytes(sentencepiece.size - 1) == b""


@pytest.mark.parametrize("text", ["<s>Fog", "Fog", "<s><s>Fog", "", "The ferry left " * 50])
def test_a_context_starts_with_exactly_one_marker(sentencepiece, text):
    tokens = sentencepiece.encode_context(text, 20)
    assert (tokens[0], tokens.count(1)) == (1, 1)
    assert len(tokens) <= 20


@pytest.mark.parametrize("name", [SMOL, GPT2])
def test_a_tokenizer_without_a_marker_gets_one_only_for_an_empty_context(real_model, name):
    tokenizer = real_model(name).tokenizer
    assert tokenizer.encode_context("Fog", 20) == tokenizer.encode("Fog")
    assert tokenizer.encode_context("", 20) == [tokenizer.start_id]


@pytest.mark.parametrize("name", [SMOL, GPT2])
@given(text=st.text(st.sampled_from("a .,'\n\t龍海も🦊é\u0301Я\ufffd")))
def test_text_survives_the_round_trip(real_model, name, text):
    tokenizer = real_model(name).tokenizer
    assert written(tokenizer, tokenizer.encode(text)) == text
