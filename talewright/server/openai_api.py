"""The routes of OpenAI's HTTP API."""

from base64 import b64encode
from typing import Annotated, Any, Literal

from flask import Blueprint
from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, field_validator

from talewright.server.body import json_body
from talewright.session.embedding import Input
from talewright.session.session import Session
from talewright.validation import MAX_TEXT_CHARS, Validated

MAX_INPUTS = 2048

_Text = Annotated[str, Field(min_length=1, max_length=MAX_TEXT_CHARS)]
_Tokens = Annotated[list[Annotated[int, Field(ge=0)]], Field(min_length=1, fail_fast=True)]


class EmbeddingRequest(Validated):
    input: list[_Text | _Tokens] = Field(min_length=1, max_length=MAX_INPUTS, fail_fast=True)
    encoding_format: Literal["float", "base64"] | None = None
    dimensions: int | None = None

    @field_validator("input", mode="wrap")
    @classmethod
    def _one_or_several(cls, value: object, validate: ValidatorFunctionWrapHandler) -> list[Input]:
        match value:
            case str() | [int(), *_]:
                value = [value]
        try:
            return list(validate(value))
        except ValidationError:
            # Pydantic would explain why it is not each of the things that it might have been.
            raise ValueError(
                f"Should be a text, an array of token ids, or an array of up to {MAX_INPUTS} of "
                f"those. None may be empty, and a text has at most {MAX_TEXT_CHARS} characters"
            ) from None


def openai_api(session: Session) -> Blueprint:
    api = Blueprint("openai", __name__)

    @api.post("/embeddings")
    def embeddings() -> dict[str, Any]:
        asked = EmbeddingRequest.model_validate(json_body())
        result = session.embed(asked.input, asked.dimensions)
        data = [
            {
                "object": "embedding",
                "index": index,
                "embedding": b64encode(vector.astype("<f4").tobytes()).decode()
                if asked.encoding_format == "base64"
                else vector.tolist(),
            }
            for index, vector in enumerate(result.vectors)
        ]
        usage = {"prompt_tokens": result.prompt_tokens, "total_tokens": result.prompt_tokens}
        return {"object": "list", "data": data, "model": result.model, "usage": usage}

    return api
