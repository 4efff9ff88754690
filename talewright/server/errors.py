"""Failures as HTTP replies, in KoboldAI's shape."""

from flask import Flask
from flask.typing import ResponseReturnValue
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException

from talewright import errors
from talewright.validation import problems_by_field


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


def register_error_handlers(app: Flask) -> None:
    @app.errorhandler(errors.TalewrightError)
    def refuse(error: errors.TalewrightError) -> ResponseReturnValue:
        status, kind = next(_REPLIES[base] for base in type(error).__mro__ if base in _REPLIES)
        return {"detail": {"msg": str(error), "type": kind}}, status

    @app.errorhandler(ValidationError)
    def refuse_fields(error: ValidationError) -> ResponseReturnValue:
        return {"detail": problems_by_field(error)}, 422

    @app.errorhandler(HTTPException)
    def refuse_request(error: HTTPException) -> ResponseReturnValue:
        detail = {"msg": error.description, "type": f"generic.error_{error.code}"}
        headers = [(name, value) for name, value in error.get_headers() if name == "Allow"]
        return {"detail": detail}, error.code or 500, headers
