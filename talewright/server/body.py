"""The body of a request."""

from flask import request
from pydantic_core import from_json
from werkzeug.exceptions import BadRequest

from talewright.validation import with_whole_numbers


def json_body() -> object:
    """Whatever its Content-Type, which some clients leave out."""
    try:
        return with_whole_numbers(from_json(request.get_data()))
    except ValueError as error:
        if "recursion limit" in str(error):
            raise BadRequest("The body is nested too deeply. JSON may have 200 levels.") from error
        raise BadRequest(f"The body is not valid JSON: {error}.") from error
