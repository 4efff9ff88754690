"""Failures as HTTP replies: in OpenAI's shape for its routes, and elsewhere in KoboldAI's."""

from typing import Any

from flask import Flask, request
from flask.typing import ResponseReturnValue
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException

from talewright import errors
from talewright.validation import explain, problems_by_field

OPENAI_PREFIX = "/v1"


class StoryEmptyError(errors.TalewrightError):
    """The route needs a story that has begun."""


_REPLIES: dict[type[errors.TalewrightError], tuple[int, str]] = {
    errors.TalewrightError: (500, "generic.error_500"),
    errors.TokenOverflowError: (400, "token_overflow"),
    errors.NotFoundError: (404, "key_error"),
    errors.ConflictError: (409, "conflict"),
    errors.UnavailableError: (503, "service_unavailable"),
    errors.OutOfMemoryError: (507, "out_of_memory.unknown.unknown"),
    StoryEmptyError: (510, "story_empty"),
}
_OPENAI_REPLIES: dict[type[errors.TalewrightError], tuple[int, str | None]] = {
    errors.TalewrightError: (500, None),
    errors.TokenOverflowError: (400, "context_length_exceeded"),
    # OpenAI's clients would send it again after a 409.
    errors.ConflictError: (400, None),
    errors.UnavailableError: (503, "service_unavailable"),
    errors.OutOfMemoryError: (507, "out_of_memory"),
}


def error_body(path: str, status: int, message: str) -> dict[str, Any]:
    """For a failure of which there is no more to say than its status."""
    if _is_openai(path):
        return _openai_error(status, message)
    return {"detail": {"msg": message, "type": f"generic.error_{status}"}}


def register_error_handlers(app: Flask) -> None:
    @app.errorhandler(errors.TalewrightError)
    def refuse(error: errors.TalewrightError) -> ResponseReturnValue:
        bases = type(error).__mro__
        if _is_openai(request.path):
            status, code = next(_OPENAI_REPLIES[base] for base in bases if base in _OPENAI_REPLIES)
            return _openai_error(status, str(error), code=code), status
        status, kind = next(_REPLIES[base] for base in bases if base in _REPLIES)
        return {"detail": {"msg": str(error), "type": kind}}, status

    @app.errorhandler(ValidationError)
    def refuse_fields(error: ValidationError) -> ResponseReturnValue:
        problems = problems_by_field(error)
        if _is_openai(request.path):
            return _openai_error(400, explain(error), param=next(iter(problems))), 400
        return {"detail": problems}, 422

    @app.errorhandler(HTTPException)
    def refuse_request(error: HTTPException) -> ResponseReturnValue:
        status = error.code or 500
        headers = [(name, value) for name, value in error.get_headers() if name == "Allow"]
        return error_body(request.path, status, error.description or error.name), status, headers


def _is_openai(path: str) -> bool:
    return path.startswith(f"{OPENAI_PREFIX}/")


def _openai_error(
    status: int, message: str, *, param: str | None = None, code: str | None = None
) -> dict[str, Any]:
    kind = "invalid_request_error" if status < 500 else "server_error"
    return {"error": {"message": message, "type": kind, "param": param, "code": code}}
