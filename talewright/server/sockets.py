"""Socket.IO: commands in, each with an acknowledgement, and the session's events out."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Annotated, Any, TypeVar

from flask_socketio import SocketIO, emit
from pydantic import Field, ValidationError

from talewright.bridge.data import Scalar
from talewright.bridge.sources import MAX_FILE_BYTES
from talewright.session import events
from talewright.session.engine import expected
from talewright.session.script_folder import Part
from talewright.session.session import Session
from talewright.story.lore import Entry
from talewright.validation import Phrase, RowId, Text, Validated, explain

Payload = TypeVar("Payload", bound=Validated)

EVENT_NAMES: dict[type[events.Event], str] = {
    events.StoryChanged: "story",
    events.StoriesChanged: "stories",
    events.DraftChanged: "draft",
    events.SettingsChanged: "settings",
    events.LoreChanged: "lore",
    events.ScriptsChanged: "scripts",
    events.ScriptPrinted: "script_log",
    events.ScriptTimed: "script_times",
    events.PanelsChanged: "panels",
    events.ModelChanged: "model",
    events.TurnStarted: "start",
    events.Token: "token",
    events.TurnDone: "done",
    events.Notice: "notice",
}


class Submission(Validated):
    text: Text = ""
    action: bool = True


class ForStory(Validated):
    story: RowId | None = None


class Draft(ForStory):
    text: Text


class Choice(Validated):
    id: RowId


class Edit(Validated):
    id: RowId
    text: Text
    revision: RowId | None = None


class SettingChanges(ForStory):
    values: dict[Phrase, Any]


class EntryChoice(Validated):
    uid: RowId


class EntryChanges(EntryChoice):
    values: dict[Phrase, Any]


class Named(Validated):
    name: Phrase


class FolderName(Named):
    uid: RowId


class ScriptChoice(Validated):
    id: Text


class ScriptSwitch(ScriptChoice):
    enabled: bool


class ScriptOrder(Validated):
    ids: list[Text]


class ScriptOption(ScriptChoice):
    name: Phrase
    value: Scalar


class ScriptFile(ScriptChoice):
    part: Part
    text: Annotated[str, Field(max_length=MAX_FILE_BYTES)]
    revision: Phrase | None = None


def connect_sockets(socketio: SocketIO, session: Session) -> None:
    session.listen(lambda event: socketio.emit(EVENT_NAMES[type(event)], asdict(event)))

    def greet(_auth: object = None) -> None:
        with session.state() as state:
            emit("state", {EVENT_NAMES[type(event)]: asdict(event) for event in state})

    def refuse_unknown(name: str, *_: object) -> dict[str, object]:
        return {"ok": False, "error": f"There is no command named {name!r}."}

    socketio.on_event("connect", greet)
    socketio.server.on("*", refuse_unknown)

    def command(
        name: str, shape: type[Payload], act: Callable[[Payload], object], returns: str = ""
    ) -> None:
        def handle(payload: object = None, *_: object) -> dict[str, object]:
            try:
                result = act(shape.model_validate({} if payload is None else payload))
            except ValidationError as error:
                return {"ok": False, "error": explain(error)}
            except Exception as error:
                return {"ok": False, "error": str(expected(error))}
            return {"ok": True, returns: result} if returns else {"ok": True}

        socketio.on_event(name, handle)

    command(
        "submit", Submission, lambda it: session.submit(it.text, is_action=it.action), "generation"
    )
    command("retry", Validated, lambda _: session.retry(), "generation")
    command("abort", Validated, lambda _: session.abort())
    command("undo", Validated, lambda _: session.undo())
    command("redo", Validated, lambda _: session.redo())
    command("pick", Choice, lambda it: session.pick(it.id))
    command("edit", Edit, lambda it: session.edit(it.id, it.text, it.revision))
    command("draft", Draft, lambda it: session.set_draft(it.text, it.story))
    command("new_story", Validated, lambda _: session.new_story(), "id")
    command("open_story", Choice, lambda it: session.open_story(it.id))
    command(
        "change_settings", SettingChanges, lambda it: session.change_settings(it.values, it.story)
    )
    command("add_entry", Entry, session.add_entry, "uid")
    command("change_entry", EntryChanges, lambda it: session.change_entry(it.uid, it.values))
    command("delete_entry", EntryChoice, lambda it: session.delete_entry(it.uid))
    command("add_folder", Named, lambda it: session.add_folder(it.name), "uid")
    command("rename_folder", FolderName, lambda it: session.rename_folder(it.uid, it.name))
    command("delete_folder", EntryChoice, lambda it: session.delete_folder(it.uid))
    command("cancel_load", Validated, lambda _: session.cancel_load())
    command("load_again", Validated, lambda _: session.load_again())

    scripts = session.scripts
    command("switch_script", ScriptSwitch, lambda it: scripts.switch(it.id, enabled=it.enabled))
    command("order_scripts", ScriptOrder, lambda it: scripts.order(it.ids))
    command("reload_script", ScriptChoice, lambda it: scripts.reload(it.id))
    command(
        "set_script_option", ScriptOption, lambda it: scripts.set_option(it.id, it.name, it.value)
    )
    command("new_script", Named, lambda it: scripts.create(it.name), "id")
    command("read_script", ScriptChoice, lambda it: asdict(scripts.read(it.id)), "script")
    command(
        "save_script",
        ScriptFile,
        lambda it: scripts.save(it.id, it.part, it.text, it.revision),
        "revision",
    )
