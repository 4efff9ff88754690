"""From what a front end sent to the tokens that the model reads."""

from collections.abc import Set
from dataclasses import replace
from typing import Any

from talewright.bridge.scene import Scene
from talewright.errors import ConflictError
from talewright.modeling.chat import Chat
from talewright.modeling.model import InferenceModel
from talewright.modeling.shifting import if_overflowed
from talewright.modeling.tokenizer import Tokenizer
from talewright.session.contexts import Context
from talewright.session.request import GenerationRequest
from talewright.story.plan import Plan, Span
from talewright.story.planners.brief import MAX_CHARS_PER_TOKEN, Brief

# However long the memory, the prompt keeps one part in this many of the window.
_PROMPT_PARTS = 4


class RequestContexts:
    """A front end lays out its own prompt, and has no previous plan to keep to."""

    def __init__(self, request: GenerationRequest, scene: Scene, has_story: bool) -> None:
        self._request = request
        self._scene = scene
        self._has_story = has_story
        self.is_truncated = False
        """Whether any text had to be left out."""

    def build(self, written_lore: Set[int]) -> Context:
        request, scene, settings = self._request, self._scene, self._scene.settings
        brief, plan = scene.brief(written_lore), Plan([])
        max_tokens = scene.window(settings) - settings.max_length
        if request.messages:
            chat = Chat(scene.tokenizer, settings.chat_format)
            tokens, self.is_truncated = chat.fit(request.messages, max_tokens)
        elif isinstance(request.prompt, list):
            tokens = self._cut(request.prompt, max_tokens)
        else:
            memory = self._readable(without_start(request.memory, scene.tokenizer), max_tokens)
            plan = self._plan(brief, memory, max_tokens)
            tokens = self._under_memory(memory, plan.text, max_tokens)
        may_shift = if_overflowed(len(tokens), max_tokens) if settings.shifts_context else None
        return Context(plan, brief.activation, tokens, may_shift=may_shift)

    def _plan(self, brief: Brief, memory: str, max_tokens: int) -> Plan:
        scene, settings = self._scene, self._scene.settings
        extras = settings.genres, settings.memory, settings.authors_note, brief.book.entries
        if not (self._has_story or any(extras)):
            # It is cut to size later, token by token.
            return Plan([Span("story", self._readable(scene.chunks[-1], max_tokens), 0)])
        room = max(brief.max_tokens - len(scene.encode(memory)), brief.max_tokens // _PROMPT_PARTS)
        plan = scene.plan_classic(replace(brief, max_tokens=max(1, room)))
        self.is_truncated |= any(one.source != "lore" for one in plan.omissions)
        return plan

    def _under_memory(self, memory: str, text: str, max_tokens: int) -> list[int]:
        """Where the two do not fit, the text loses its beginning, and the memory stays."""
        tokenizer, encode = self._scene.tokenizer, self._scene.encode
        whole = tokenizer.with_start(encode(memory + text))
        if len(whole) <= max_tokens or not (memory and text and max_tokens >= _PROMPT_PARTS):
            return self._cut(whole, max_tokens)
        self.is_truncated = True
        head = tokenizer.encode_context(
            memory, max_tokens - min(len(encode(text)), max_tokens // _PROMPT_PARTS)
        )
        marker = int(tokenizer.wants_start)
        return head + tokenizer.encode_context(text, max_tokens - len(head) + marker)[marker:]

    def _cut(self, tokens: list[int], max_tokens: int) -> list[int]:
        if len(tokens) <= max_tokens:
            return tokens
        self.is_truncated = True
        return self._scene.tokenizer.cut_context(tokens, max_tokens)

    def _readable(self, text: str, max_tokens: int) -> str:
        """As much of its end as could possibly fit."""
        end = text[-max_tokens * MAX_CHARS_PER_TOKEN :]
        self.is_truncated |= len(end) < len(text)
        return end


def without_start(text: str, tokenizer: Tokenizer) -> str:
    """The context gets its marker at the very top, which may be above the memory."""
    marker = tokenizer.decode([tokenizer.start_id]) if tokenizer.wants_start else ""
    return text.removeprefix(marker)


def require_known_tokens(label: str, tokens: list[int], model: InferenceModel[Any]) -> None:
    if not model.has_logits:
        raise ConflictError(f"{label} is token ids, which a model on another server cannot take.")
    if max(tokens) >= model.tokenizer.size:
        raise ConflictError(
            f"{label} has the token {max(tokens)}, and those of {model.name} end at "
            f"{model.tokenizer.size - 1}. Send text, or tokens of this model."
        )
