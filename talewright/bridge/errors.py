"""What can go wrong with a script. The messages follow its file and line, so they start low."""


class ScriptError(Exception):
    """The script has misused the API, or cannot go on.

    Raised in answer to a request, it becomes a Lua error, which the script may catch.
    """


class ScriptInterruptedError(ScriptError):
    """An abort cut the script off. It may be sound, and only slow."""
