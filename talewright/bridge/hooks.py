"""The active scripts, as one turn calls them."""

from collections.abc import Callable, Sequence
from threading import Event
from typing import Any

from talewright.bridge.api import SETTING_OF_MEMBER, HookCall, checked_generated, checked_outputs
from talewright.bridge.overlay import Overlay
from talewright.bridge.process import ScriptError, ScriptInterruptedError
from talewright.bridge.script import Script
from talewright.modeling.gen_state import GenState, SequenceState
from talewright.modeling.model import Logits
from talewright.modeling.tokenizer import Tokenizer
from talewright.story.settings import StorySettings

API_VERSION = 1.2


class Hooks:
    """A script that fails is stopped, its writes are taken back, and the others go on."""

    def __init__(
        self,
        scripts: Sequence[Script],
        tokenizer: Tokenizer,
        settings: StorySettings,
        *,
        submission: str,
        sequence_count: int,
        story_is_empty: bool,
        abort: Event,
        on_failure: Callable[[str], None],
    ) -> None:
        self._scripts = scripts
        self._tokenizer = tokenizer
        self._sequence_count = sequence_count
        self._story_is_empty = story_is_empty
        self._abort = abort
        self._on_failure = on_failure
        members = {member: getattr(settings, name) for member, name in SETTING_OF_MEMBER.items()}
        self._overlay = Overlay({**members, "submission": submission})
        self._context_written = False
        self.halted = False
        """A script called `halt_generation`."""

    @property
    def setting_changes(self) -> dict[str, str]:
        changes = self._overlay.changes
        return {
            name: changes[member] for member, name in SETTING_OF_MEMBER.items() if member in changes
        }

    def defines(self, hook: str) -> bool:
        return bool(self._with(hook))

    def start_scripts(self) -> None:
        """Load the scripts that are new, or that an abort cut off."""
        for script in self._scripts:
            if script.awaits_start:
                self._call(script, "load")
        self.halted = False

    def inmod(self) -> str:
        """The submission as the scripts leave it."""
        for script in reversed(self._with("inmod")):
            self._call(script, "inmod")
        return self._overlay.values["submission"]

    def genmod(self, state: GenState, logits: Logits) -> None:
        """Let each script change `logits` in place, and tell `state` what else they asked for."""
        self._context_written = False
        before = generated = self._level_rows(state.sequences)

        def take_generated(result: dict[bytes, Any]) -> None:
            nonlocal generated
            generated = checked_generated(result[b"generated"], generated, self._tokenizer.size)

        rows, columns = logits.shape
        for script in self._with("genmod"):
            script.process.logits[:rows] = logits
            sizes = {"logits_rows": rows, "logits_cols": columns, "generated_cols": len(before[0])}
            if self._call(script, "genmod", take_generated, generated=generated, **sizes):
                logits[:] = script.process.logits[:rows]

        for sequence in state.running:
            if generated[sequence.index] != before[sequence.index]:
                sequence.rewrite(generated[sequence.index][: len(sequence.tokens)])
        state.halt_requested = self.halted
        state.regeneration_requested = self._context_written

    def outmod(self, sequences: Sequence[SequenceState]) -> list[str]:
        """The text of each sequence as the scripts leave it."""
        outputs = [sequence.text for sequence in sequences]
        generated = self._level_rows(sequences)

        def take_outputs(result: dict[bytes, Any]) -> None:
            outputs[:] = checked_outputs(result[b"outputs"], len(outputs))

        for script in self._with("outmod"):
            texts = [text.encode() for text in outputs]
            self._call(script, "outmod", take_outputs, outputs=texts, generated=generated)
        return outputs

    def _with(self, hook: str) -> list[Script]:
        return [script for script in self._scripts if hook in script.hooks]

    def _level_rows(self, sequences: Sequence[SequenceState]) -> list[list[int]]:
        """The tokens so far. A sequence that has ended is padded with the end token."""
        width = max(len(sequence.tokens) for sequence in sequences)
        pad = min(self._tokenizer.end_ids, default=0)
        return [one.tokens + [pad] * (width - len(one.tokens)) for one in sequences]

    def _call(
        self,
        script: Script,
        hook: str,
        take_result: Callable[[dict[bytes, Any]], None] = lambda _: None,
        **members: object,
    ) -> bool:
        """Whether the hook returned, and left values that make sense."""
        members = {
            "API_VERSION": API_VERSION,
            "generated_rows": self._sequence_count,
            "num_outputs": self._sequence_count,
            **dict.fromkeys(("logits_rows", "logits_cols", "generated_cols"), 0),
            **members,
        }
        values = {name.encode(): value for name, value in members.items()}
        call = HookCall(
            script.path.name, hook, self._tokenizer, self._overlay.values, self._story_is_empty
        )
        try:
            if hook == "load":
                script.start(self._tokenizer.size, values, call.answer, self._abort)
            else:
                take_result(script.process.call(hook, [values], call.answer, self._abort))
        except ScriptError as error:
            self._fail(script, error)
            return False
        self._overlay.write(script, call.writes)
        self._context_written |= bool(call.writes)
        self.halted |= call.halted
        return True

    def _fail(self, script: Script, error: ScriptError) -> None:
        script.stop()
        self._context_written |= self._overlay.discard(script)
        name = script.path.name
        if isinstance(error, ScriptInterruptedError):
            self._on_failure(
                f"{name} was cut off by the stop. It starts afresh with the next turn."
            )
            return
        cause = str(error) if str(error).startswith(f"{name}:") else f"{name}: {error}"
        script.error = f"{cause}. The script is disabled: mend it, then switch it off and on."
        self._on_failure(script.error)
