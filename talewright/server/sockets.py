"""Socket.IO: commands in, each with an acknowledgement, and the session's events out."""

from collections.abc import Callable
from dataclasses import is_dataclass
from typing import TypeVar

from flask_socketio import SocketIO, emit
from pydantic import ValidationError

from talewright.modeling.choice import ModelChoice
from talewright.server.payloads import (
    AtCaret,
    Choice,
    Draft,
    DraftModel,
    Edit,
    EntryChanges,
    EntryChoice,
    FolderName,
    ForStory,
    LoraList,
    Marking,
    Named,
    NewEntries,
    NewEntry,
    NewFolder,
    NewStory,
    ScriptChoice,
    ScriptFile,
    ScriptOption,
    ScriptOrder,
    ScriptSwitch,
    Search,
    SettingChanges,
    StoryCopy,
    StoryTitle,
    Submission,
    Version,
)
from talewright.session import events
from talewright.session.engine import expected
from talewright.session.session import Session
from talewright.validation import Validated, explain

Payload = TypeVar("Payload", bound=Validated)

EVENT_NAMES: dict[type[events.Event], str] = {
    events.StoryChanged: "story",
    events.StoriesChanged: "stories",
    events.MarksChanged: "marks",
    events.BackupsChanged: "backups",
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


def _plain(value: object) -> object:
    """Dataclasses as dictionaries. `asdict` copies every value too, which a long story feels."""
    match value:
        case str() | int() | float() | None:
            return value
        case list() | tuple():
            return [_plain(item) for item in value]
        case dict():
            return {name: _plain(item) for name, item in value.items()}
    return _plain(vars(value)) if is_dataclass(value) else value


def connect_sockets(socketio: SocketIO, session: Session) -> None:
    session.listen(lambda event: socketio.emit(EVENT_NAMES[type(event)], _plain(event)))

    def greet(_auth: object = None) -> None:
        with session.state() as state:
            emit("state", {EVENT_NAMES[type(event)]: _plain(event) for event in state})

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
            return {"ok": True, returns: _plain(result)} if returns else {"ok": True}

        socketio.on_event(name, handle)

    command(
        "submit",
        Submission,
        lambda it: session.submit(it.text, is_action=it.action, story_id=it.story),
        "generation",
    )
    command("retry", ForStory, lambda it: session.retry(it.story), "generation")
    command(
        "generate_at",
        AtCaret,
        lambda it: session.generate_at(it.caret(), branches=it.branch),
        "generation",
    )
    command("read_context", Version, lambda it: session.provenance(it.id, it.revision), "context")
    command("replay", Version, lambda it: session.replay(it.id, it.revision), "replay")
    command("abort", Validated, lambda _: session.abort())
    command("undo", ForStory, lambda it: session.undo(it.story))
    command("redo", ForStory, lambda it: session.redo(it.story))
    command("pick", Choice, lambda it: session.pick(it.id))
    command("go_to", Choice, lambda it: session.go_to(it.id))
    command("mark", Marking, lambda it: session.mark(it.id, it.name, it.pinned))
    command("edit", Edit, lambda it: session.edit(it.id, it.text, it.revision))
    command("read_revisions", Choice, lambda it: session.revisions(it.id), "revisions")
    command("draft", Draft, lambda it: session.set_draft(it.text, it.story, it.seen))
    command(
        "change_settings",
        SettingChanges,
        lambda it: session.change_settings(it.values, it.story, it.seen),
    )
    command("add_entry", NewEntry, lambda it: session.add_entry(it.entry(), it.story), "uid")
    command("add_entries", NewEntries, lambda it: session.add_entries(it.entries, it.story), "uids")
    command(
        "change_entry", EntryChanges, lambda it: session.change_entry(it.uid, it.values, it.seen)
    )
    command("delete_entry", EntryChoice, lambda it: session.delete_entry(it.uid))
    command("add_folder", NewFolder, lambda it: session.add_folder(it.name, it.story), "uid")
    command("rename_folder", FolderName, lambda it: session.rename_folder(it.uid, it.name))
    command("delete_folder", EntryChoice, lambda it: session.delete_folder(it.uid))

    models = session.models
    command("list_models", Validated, lambda _: models.listing(), "models")
    command("load_model", ModelChoice, models.load)
    command("cancel_load", Validated, lambda _: models.cancel_load())
    command("load_again", Validated, lambda _: models.load_again())
    command("load_previous", Validated, lambda _: models.load_previous())
    command("unload_model", Validated, lambda _: models.unload())
    command("set_loras", LoraList, lambda it: models.set_loras(it.loras))
    command("set_draft_model", DraftModel, lambda it: models.set_draft(it.name))

    library = session.library
    command("new_story", NewStory, lambda it: library.create(it.title), "id")
    command("open_story", Choice, lambda it: library.open(it.id))
    command("rename_story", StoryTitle, lambda it: library.rename(it.id, it.title))
    command("duplicate_story", StoryCopy, lambda it: library.duplicate(it.id, it.title), "id")
    command("trash_story", Choice, lambda it: library.trash(it.id))
    command("restore_story", Choice, lambda it: library.restore(it.id))
    command("search_stories", Search, lambda it: library.search(it.query), "results")
    command("restore_backup", Named, lambda it: library.restore_backup(it.name), "ids")

    scripts = session.scripts
    command("switch_script", ScriptSwitch, lambda it: scripts.switch(it.id, enabled=it.enabled))
    command("order_scripts", ScriptOrder, lambda it: scripts.order(it.ids))
    command("reload_script", ScriptChoice, lambda it: scripts.reload(it.id))
    command(
        "set_script_option", ScriptOption, lambda it: scripts.set_option(it.id, it.name, it.value)
    )
    command("new_script", Named, lambda it: scripts.create(it.name), "id")
    command("read_script", ScriptChoice, lambda it: scripts.read(it.id), "script")
    command(
        "save_script",
        ScriptFile,
        lambda it: scripts.save(it.id, it.part, it.text, it.revision),
        "revision",
    )
