"""Bringing the model up, while the page is already being served."""

import time
from dataclasses import dataclass
from threading import Event
from typing import Any

from talewright.errors import TokenOverflowError, UnavailableError
from talewright.modeling.cache import ContextCache
from talewright.modeling.model import InferenceModel, LoadCancelledError, ModelSource
from talewright.session.engine import expected
from talewright.session.events import ModelChanged, Publish
from talewright.settings import Settings

REPORT_SECONDS = 0.2
# A script has a few kinds of question, each of which begins with the same examples every time.
SPARE_QUESTION_SLOTS = 2


@dataclass(frozen=True)
class LoadedModel:
    model: InferenceModel[Any]
    max_window: int | None
    story_cache: ContextCache
    request_cache: ContextCache
    """Apart from the story's, so that a front end never slows the writer's next turn."""
    question_cache: ContextCache
    """For the side questions of scripts."""

    def window(self, settings: Settings) -> int:
        """How many tokens the context and the output have between them."""
        window = min(settings.max_context_length, self.max_window or settings.max_context_length)
        if settings.max_length + self.model.tokenizer.wants_start >= window:
            can_grow = window != self.max_window
            raise TokenOverflowError(
                f"An output length of {settings.max_length} tokens leaves no room for the context "
                f"in a window of {window}. Set the output length (max_length) well below that"
                + (", or raise the context length (max_context_length)." if can_grow else ".")
            )
        return window


class ModelLoader:
    def __init__(self, source: ModelSource, max_window: int | None, publish: Publish) -> None:
        self._source = source
        self._max_window = max_window
        self._publish = publish
        self.loaded: LoadedModel | None = None
        self._starting = ModelChanged(source.name, "loading", "Starting")
        self.status = self._starting

    def require(self) -> LoadedModel:
        if self.loaded is None:
            raise UnavailableError(f"No model is loaded. {self.status.message}")
        return self.loaded

    def announce_load(self) -> None:
        self._report(self._starting)

    def load(self, cancel: Event) -> None:
        name = self._source.name
        reported_at = 0.0

        def progress(stage: str, fraction: float | None) -> None:
            nonlocal reported_at
            if cancel.is_set():
                raise LoadCancelledError
            if stage != self.status.message or time.monotonic() > reported_at + REPORT_SECONDS:
                reported_at = time.monotonic()
                self._report(ModelChanged(name, "loading", stage, fraction))

        try:
            model = self._source.load(progress)
        except LoadCancelledError:
            self._report(ModelChanged(name, "cancelled", "Loading was cancelled."))
        except Exception as error:
            self._report(ModelChanged(name, "failed", str(expected(error))))
        else:
            window = min(filter(None, (self._max_window, model.max_window)), default=None)
            self.loaded = LoadedModel(
                model,
                window,
                story_cache=ContextCache(model),
                request_cache=ContextCache(model),
                question_cache=ContextCache(model, SPARE_QUESTION_SLOTS),
            )
            self._report(
                ModelChanged(name, "ready", f"Ready on {model.device.upper()}", None, window)
            )

    def _report(self, status: ModelChanged) -> None:
        self.status = status
        self._publish(status)
