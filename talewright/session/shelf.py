"""The scripts that the writer can choose from, and which of them are switched on."""

from collections.abc import Sequence
from pathlib import Path
from threading import Event

from talewright.bridge.hooks import Hooks
from talewright.bridge.process import Limits
from talewright.bridge.script import Script, read_header
from talewright.errors import NotFoundError
from talewright.modeling.tokenizer import Tokenizer
from talewright.session.desk import Desk
from talewright.session.events import Notice, Publish, ScriptsChanged, ScriptStatus
from talewright.settings import Settings

BUNDLED_SCRIPTS = Path(__file__).parent.parent / "userscripts"


class ScriptShelf:
    """A script's id is its file name, or its whole path if it was named on the command line."""

    def __init__(
        self, folder: Path, given: Sequence[Path], limits: Limits, desk: Desk, publish: Publish
    ) -> None:
        self._folder = folder
        self._given = {str(path.resolve()): path for path in given}
        self._limits = limits
        self._desk = desk
        self._publish = publish
        self._retired: list[Script] = []
        paths = self._paths()
        ids = self._given or desk.work.database.preference("scripts", [])
        self._active = {id_: Script(paths[id_], limits) for id_ in ids if id_ in paths}

    def describe(self) -> ScriptsChanged:
        active = self._active
        paths = self._paths() | {id_: script.path for id_, script in active.items()}
        errors = {id_: script.error for id_, script in active.items()}
        return ScriptsChanged(
            [
                ScriptStatus(id_, *read_header(path), id_ in active, errors.get(id_))
                for id_, path in paths.items()
            ]
        )

    def switch(self, id_: str, *, enabled: bool) -> None:
        """A turn that is under way keeps the scripts that it began with."""
        with self._desk.change() as work:
            active = dict(self._active)
            retired = active.pop(id_, None)
            if path := self._paths().get(id_):
                active |= {id_: Script(path, self._limits)} if enabled else {}
            elif enabled or not retired:
                raise NotFoundError(f"There is no script {id_!r} in {self._folder}.")
            # The command line chooses for one run, and leaves the stored choice alone.
            if not self._given:
                work.database.set_preference("scripts", list(active))
        self._active = active
        self._retired += filter(None, [retired])
        self._publish(self.describe())

    def hooks(
        self,
        tokenizer: Tokenizer,
        settings: Settings,
        abort: Event,
        *,
        submission: str = "",
        story_is_empty: bool = False,
        use_scripts: bool = True,
    ) -> Hooks:
        """The active scripts, started and ready for one turn. For the engine thread only."""
        while self._retired:
            self._retired.pop().stop()
        hooks = Hooks(
            list(self._active.values()) if use_scripts else [],
            tokenizer,
            settings,
            submission=submission,
            sequence_count=settings.n,
            story_is_empty=story_is_empty,
            abort=abort,
            on_failure=self._report_failure,
        )
        hooks.start_scripts()
        return hooks

    def close(self) -> None:
        for script in [*self._retired, *self._active.values()]:
            script.stop()

    def _report_failure(self, message: str) -> None:
        self._publish(Notice("error", message))
        self._publish(self.describe())

    def _paths(self) -> dict[str, Path]:
        """The writer's own file takes the place of a bundled one of the same name."""
        found = [*sorted(BUNDLED_SCRIPTS.glob("*.lua")), *sorted(self._folder.glob("*.lua"))]
        return self._given | {path.name: path for path in found}
