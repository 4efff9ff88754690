"""The routes of KoboldAI's HTTP API."""

from typing import Any

from flask import Blueprint, request
from pydantic import ValidationError, field_validator

from talewright.errors import NotFoundError
from talewright.modeling.gen_state import FinishReason
from talewright.server.body import json_body
from talewright.server.errors import StoryEmptyError
from talewright.session.request import GenerationRequest
from talewright.session.session import Session
from talewright.settings import Settings
from talewright.story.tree import Passage
from talewright.validation import Validated, problems_by_field

Json = dict[str, Any]


class SettingBody(Validated):
    value: Any


class SoftPromptBody(Validated):
    value: str

    @field_validator("value")
    @classmethod
    def _only_none(cls, name: str) -> str:
        if name.strip():
            raise ValueError("Talewright has no soft prompts, so this can only be empty")
        return name


def kobold_api(session: Session) -> Blueprint:
    api = Blueprint("kobold", __name__)
    api.register_blueprint(_story_routes(session), url_prefix="/story")
    api.register_blueprint(_config_routes(session), url_prefix="/config")

    @api.get("/model")
    def model() -> Json:
        return {"result": session.ready_model or "ReadOnly"}

    @api.post("/generate")
    def generate() -> Json:
        result = session.generate(GenerationRequest.model_validate(json_body()))
        results = [
            {
                "text": output.text,
                # The two values that clients of KoboldCpp know. `stopped_by` tells more.
                "finish_reason": "length"
                if output.finish_reason is FinishReason.LENGTH
                else "stop",
                "stopped_by": output.finish_reason,
                "stop_sequence": output.stop_sequence,
                "prompt_tokens": result.prompt_tokens,
                "evaluated_tokens": result.evaluated_tokens,
                "completion_tokens": output.generated_tokens,
            }
            for output in result.sequences
        ]
        return {"results": results}

    return api


def _story_routes(session: Session) -> Blueprint:
    routes = Blueprint("story", __name__)

    def passages() -> list[Passage]:
        """A passage that was edited down to nothing counts as deleted."""
        return [passage for passage in session.work.story.passages.path if passage.text]

    def find(num: int | None) -> Passage:
        shown = passages()
        if num is None and not shown:
            raise StoryEmptyError("The story has not begun.")
        for passage in reversed(shown):
            if num in (None, passage.num):
                return passage
        raise NotFoundError(f"The story has no chunk {num}.")

    def chunk(passage: Passage) -> Json:
        return {"num": passage.num, "text": passage.text}

    @routes.get("")
    def whole() -> Json:
        return {"results": [chunk(passage) for passage in passages()]}

    @routes.get("/nums")
    def nums() -> Json:
        return {"results": [passage.num for passage in passages()]}

    @routes.get("/end")
    @routes.get("/<int(signed=True):num>")
    def one(num: int | None = None) -> Json:
        return {"result": chunk(find(num))}

    return routes


def _config_routes(session: Session) -> Blueprint:
    routes = Blueprint("config", __name__)
    any_setting = f"/<any({', '.join(Settings.model_fields)}):name>"

    @routes.get("/soft_prompts_list")
    def soft_prompts() -> Json:
        return {"values": []}

    @routes.route("/soft_prompt", methods=["GET", "PUT"])
    def soft_prompt() -> Json:
        if request.method == "PUT":
            SoftPromptBody.model_validate(json_body())
            return {}
        return {"value": ""}

    @routes.get(any_setting)
    def read(name: str) -> Json:
        return {"value": session.work.settings.model_dump(include={name})[name]}

    @routes.put(any_setting)
    def write(name: str) -> Json | tuple[Json, int]:
        value = SettingBody.model_validate(json_body()).value
        try:
            session.change_settings({name: value})
        except ValidationError as error:
            return {"detail": {"value": problems_by_field(error)[name]}}, 422
        return {}

    return routes
