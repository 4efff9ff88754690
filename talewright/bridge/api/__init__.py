"""The server's side of the Lua API.

The request `story.content` is answered by the function `content` of the module `story`, which gets
the call and then the request's arguments. The bridge's Lua chooses the names, never a script.
"""

from importlib import import_module
from typing import Any

from pydantic import ValidationError

from talewright.bridge.call import Call
from talewright.bridge.errors import ScriptError
from talewright.errors import TalewrightError
from talewright.validation import explain


def answer(call: Call, request: str, arguments: list[Any]) -> object:
    module, function = request.split(".")
    try:
        return getattr(import_module(f"{__name__}.{module}"), function)(call, *arguments)
    except ValidationError as error:
        raise ScriptError(explain(error)) from None
    except TalewrightError as error:
        raise ScriptError(str(error)) from None
