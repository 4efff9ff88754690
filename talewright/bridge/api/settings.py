"""`kobold.settings`: KoboldAI's many names for our settings."""

import math

from talewright.bridge.call import Call
from talewright.bridge.checks import valid_text
from talewright.bridge.errors import ScriptError
from talewright.settings import Settings

# KoboldAI's names, by the setting that they stand for.
_NAMES = {
    "max_length": "genamt output setoutput",
    "n": "numseqs numseq setnumseq",
    "temperature": "temp settemp",
    "top_p": "topp settopp top_p",
    "top_k": "topk settopk top_k",
    "top_a": "topa settopa",
    "tfs": "tfs settfs",
    "typical": "typical settypical",
    "rep_pen": "reppen setreppen",
    "rep_pen_slope": "reppenslope setreppenslope",
    "rep_pen_range": "reppenrange setreppenrange",
    "max_context_length": "tknmax settknmax",
    "world_info_depth": "widepth setwidepth",
    "authors_note_depth": "anotedepth",
    "useprompt": "useprompt setuseprompt",
    "dynamicscan": "dynamicscan setdynamicscan",
    "nopromptgen": "nopromptgen setnopromptgen",
    "frmttriminc": "triminc frmttriminc",
    "frmtrmblln": "rmblln frmtrmblln",
    "frmtrmspch": "rmspch frmtrmspch",
    "frmtadsnsp": "adsnsp frmtadsnsp",
    "singleline": "singleline frmtsingleline",
    "chatname": "chatname",
    "botname": "botname",
    # Two values of `mode`.
    "adventure": "adventure setadventure",
    "chat": "chatmode setchatmode",
    # These have no counterpart.
    "rngpersist": "rngpersist setrngpersist",
    "autosave": "autosave",
    "output_streaming": "output_streaming",
    "show_probs": "show_probs",
}
_SETTING_NAMED = {name: setting for setting, names in _NAMES.items() for name in names.split()}

_MODES = ("adventure", "chat")
_IDLE = {"rngpersist": False, "autosave": True, "output_streaming": True, "show_probs": False}
_SHAPE_THE_CONTEXT = ("max_context_length", "world_info_depth", "authors_note_depth", "useprompt")


def get(call: Call, name: str) -> object:
    setting = _SETTING_NAMED.get(name)
    if setting in _IDLE:
        return call.script.idle_settings.get(setting, _IDLE[setting])
    if setting in _MODES:
        return call.scene.settings.mode == setting
    return setting and getattr(call.scene.settings, setting)


def get_all(call: Call) -> dict[str, object]:
    return {name: get(call, name) for name in _SETTING_NAMED}


def put(call: Call, name: str, value: str | float) -> None:
    setting, old = _SETTING_NAMED.get(name), get(call, name)
    if setting is None or _lua_type(value) != _lua_type(old):
        return
    call.require_story_writable()
    if setting in _IDLE:
        call.script.idle_settings[setting] = bool(value)
    elif setting in _MODES:
        if value != old:
            _write(call, "mode", setting if value else "story")
    elif isinstance(value, str):
        _write(call, setting, valid_text(value))
    elif isinstance(value, bool):
        _write(call, setting, value)
    elif not math.isnan(value):
        _put_number(call, name, setting, value)


def _put_number(call: Call, name: str, setting: str, value: float) -> None:
    field = Settings.model_fields[setting]
    lowest = max(getattr(bound, "ge", -math.inf) for bound in field.metadata)
    highest = min(getattr(bound, "le", 2**31) for bound in field.metadata)
    if setting in ("max_length", "n"):
        if call.is_per_token:
            raise ScriptError(f"kobold.settings.{name} cannot be set while tokens are generated")
        if value < lowest:
            raise ScriptError(f"kobold.settings.{name} must be at least {lowest}")
    number = (int if field.annotation is int else float)(min(max(value, lowest), highest))
    if setting in ("max_length", "max_context_length"):
        # Stored, lengths that leave no room would have every later turn refused.
        call.scene.window(call.scene.settings.changed({setting: number}))
    _write(call, setting, number)


def _write(call: Call, setting: str, value: object) -> None:
    call.scene.set_setting(call.script, setting, value, regenerate=setting in _SHAPE_THE_CONTEXT)


def _lua_type(value: object) -> type:
    return float if type(value) is int else type(value)
