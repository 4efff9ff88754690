"""What each kind of server understands beyond OpenAI's protocol, and under which names."""

import json
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from talewright.modeling.backends.remote.connection import Connection, Json
from talewright.modeling.backends.remote.shapes import Completion, Prompt, Tokens
from talewright.modeling.grammar import GrammarError
from talewright.modeling.samplers import Sampler, SamplerSettings

# An abort has to wait for the questions that are asked while a context is planned.
QUESTION_SECONDS = 10
# vLLM and SGLang refuse a top-p of 0.
_LEAST_TOP_P = 1e-6
_BRACKETS = ("[", " [", "]", " ]")
_NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False}}


class Dialect:
    """OpenAI's protocol and nothing more, since a strict server refuses an unknown field."""

    name = "OpenAI-compatible"
    settings: Mapping[str, str] = {"temperature": "temperature", "top_p": "top_p"}
    """Its name for each of our sampler settings that it has."""
    can_tokenize = False
    in_turn = False
    """Whether it should be asked for one candidate at a time."""

    def __init__(self, connection: Connection, model: str) -> None:
        self.connection = connection
        self.model = model
        self._brackets_by_sample: dict[tuple[int, ...], list[int]] = {}

    @property
    def ignored_settings(self) -> list[str]:
        return [name for name in SamplerSettings.model_fields if name not in self.settings]

    def sampling(self, settings: SamplerSettings, window: int) -> Json:
        fields = {theirs: getattr(settings, ours) for ours, theirs in self.settings.items()}
        return fields | {"top_p": max(settings.top_p, _LEAST_TOP_P)}

    def streaming(self) -> Json:
        """With the usage in every event if possible, since a stopper may not wait for the last."""
        return {"stream": True, "stream_options": {"include_usage": True}}

    def never_ending(self, max_tokens: int) -> Json:
        return {}

    def keeping_to(self, schema: Mapping[str, Any]) -> Json:
        raise GrammarError(
            "This server cannot be made to keep to a schema. "
            "Use llama.cpp's server, vLLM, SGLang, or a model on this machine."
        )

    def count(self, text: str) -> int | None:
        """Without a tokenizer to ask, this costs a completion of one token."""
        body = {"model": self.model, "prompt": text, "max_tokens": 1}
        url = f"{self.connection.address.api}/completions"
        return self.connection.fetch(url, Completion, body, seconds=QUESTION_SECONDS).prompt_tokens

    def tokenize(self, text: str) -> list[int]:
        """The server's own ids, if it can tell them."""
        return []

    def bracket_ids(self) -> list[int]:
        """The server may have another model by now, which one question shows."""
        sample = tuple(self.tokenize("".join(_BRACKETS)))
        if sample not in self._brackets_by_sample:
            spellings = map(self.tokenize, _BRACKETS)
            self._brackets_by_sample[sample] = [ids[0] for ids in spellings if len(ids) == 1]
        return self._brackets_by_sample[sample]

    def render(self, messages: list[Json]) -> str | None:
        """The prompt that awaits the model's next message, if the server can tell it."""
        return None


class _WithTokenizer(Dialect):
    can_tokenize = True

    def count(self, text: str) -> int:
        return len(self.tokenize(text))

    def _tokens(self, body: Json) -> list[int]:
        url, body = f"{self.connection.address.root}/tokenize", {"model": self.model, **body}
        return self.connection.fetch(url, Tokens, body, seconds=QUESTION_SECONDS).tokens

    def _text(self, route: str, body: Json) -> str:
        url, body = f"{self.connection.address.root}/{route}", {"model": self.model, **body}
        return self.connection.fetch(url, Prompt, body, seconds=QUESTION_SECONDS).text


class LlamaCpp(_WithTokenizer):
    name = "llama.cpp"
    settings = {
        **Dialect.settings,
        "top_k": "top_k",
        "min_p": "min_p",
        "typical": "typical_p",
        "rep_pen": "repeat_penalty",
        "rep_pen_range": "repeat_last_n",
        "sampler_order": "samplers",
    }
    # Its slots share the window, and each would read the prompt for itself.
    in_turn = True

    _SAMPLERS: Mapping[int, list[str]] = {
        Sampler.TOP_K: ["top_k"],
        Sampler.TOP_P: ["top_p", "min_p"],
        Sampler.TYPICAL: ["typ_p"],
        Sampler.TEMPERATURE: ["temperature"],
        Sampler.REPETITION_PENALTY: ["penalties"],
    }

    def sampling(self, settings: SamplerSettings, window: int) -> Json:
        order = [name for id_ in settings.sampler_order for name in self._SAMPLERS.get(id_, [])]
        # Our range of 0 is the whole context, where its own switches the penalty off.
        reach = min(settings.rep_pen_range or window, window)
        return super().sampling(settings, window) | {"samplers": order, "repeat_last_n": reach}

    def streaming(self) -> Json:
        return super().streaming() | {"timings_per_token": True}

    def never_ending(self, max_tokens: int) -> Json:
        return {"ignore_eos": True}

    def keeping_to(self, schema: Mapping[str, Any]) -> Json:
        return {"json_schema": schema}

    def tokenize(self, text: str) -> list[int]:
        return self._tokens({"content": text})

    def render(self, messages: list[Json]) -> str:
        return self._text("apply-template", {"messages": messages, **_NO_THINKING})


class Vllm(_WithTokenizer):
    name = "vLLM"
    settings = {
        **Dialect.settings,
        "top_k": "top_k",
        "min_p": "min_p",
        "rep_pen": "repetition_penalty",
    }

    def sampling(self, settings: SamplerSettings, window: int) -> Json:
        return super().sampling(settings, window) | {"top_k": settings.top_k or -1}

    def streaming(self) -> Json:
        options = {"include_usage": True, "continuous_usage_stats": True}
        return super().streaming() | {"stream_options": options}

    def never_ending(self, max_tokens: int) -> Json:
        # Its `ignore_eos` would let the model end the story, and go on with another.
        return {"min_tokens": max_tokens}

    def keeping_to(self, schema: Mapping[str, Any]) -> Json:
        named = {"name": "answer", "schema": schema}
        return {"response_format": {"type": "json_schema", "json_schema": named}}

    def tokenize(self, text: str) -> list[int]:
        return self._tokens({"prompt": text, "add_special_tokens": False})

    def render(self, messages: list[Json]) -> str:
        tokens = self._tokens({"messages": messages, **_NO_THINKING})
        # The server will put the start marker before the prompt again.
        if tokens[:1] == self._opening:
            tokens = tokens[1:]
        return self._text("detokenize", {"tokens": tokens, "skip_special_tokens": False})

    @cached_property
    def _opening(self) -> list[int]:
        return self._tokens({"prompt": "a", "add_special_tokens": True})[:1]


class Sglang(Vllm):
    name = "SGLang"

    def keeping_to(self, schema: Mapping[str, Any]) -> Json:
        return {"json_schema": json.dumps(schema)}


DIALECTS: Mapping[str | None, type[Dialect]] = {
    "llamacpp": LlamaCpp,
    "vllm": Vllm,
    "sglang": Sglang,
}
"""By the `owned_by` of a listed model."""
