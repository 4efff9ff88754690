"""A generation for a front end. It may read the story, and never changes it."""

from functools import partial
from threading import Event
from typing import Any

from pydantic import ConfigDict

from talewright.bridge.scene import Occasion, Scene
from talewright.modeling.samplers import SamplerSettings
from talewright.session.composition import Composition
from talewright.session.contexts import request_context
from talewright.session.desk import Desk
from talewright.session.events import Result
from talewright.session.loader import LoadedModel
from talewright.session.shelf import ScriptShelf
from talewright.settings import Settings
from talewright.story.formatting import Formatter, last_text
from talewright.validation import Text, Validated

_INPUT_FLAGS = ("frmtadsnsp",)
_OUTPUT_FLAGS = ("frmttriminc", "frmtrmblln", "frmtrmspch", "singleline")

# The writer's choices that would surprise a front end, and what a request gets in their place.
_NEUTRAL: dict[str, Any] = {
    "mode": "story",
    "gen_mode": "standard",
    "stop_sequence": [],
    "trim_stop": True,
    "use_default_badwordsids": False,
}
_OVERRIDABLE = {
    *SamplerSettings.model_fields,
    *_INPUT_FLAGS,
    *_OUTPUT_FLAGS,
    *("max_length", "max_context_length", "n", "sampler_seed", "sampler_full_determinism"),
    *("stop_sequence", "trim_stop", "use_default_badwordsids"),
    *("context_shift", "prompt_lookup", "speculative_tokens", "parallel_candidates"),
}


class GenerationRequest(Validated):
    """Besides these fields, it may hold settings that last for this one request."""

    model_config = ConfigDict(extra="allow")

    prompt: Text
    use_story: bool = False
    use_memory: bool = False
    use_authors_note: bool = False
    use_world_info: bool = False
    use_userscripts: bool = False
    disable_input_formatting: bool = True
    disable_output_formatting: bool = True

    def settings(self, current: Settings) -> Settings:
        changes = dict(_NEUTRAL)
        if self.disable_input_formatting:
            changes |= dict.fromkeys(_INPUT_FLAGS, False)
        if self.disable_output_formatting:
            changes |= dict.fromkeys(_OUTPUT_FLAGS, False)
        if not self.use_memory:
            changes |= {"memory": "", "genres": []}
        if not (self.use_story and self.use_authors_note):
            changes["authors_note"] = ""
        given = {
            name: one for name, one in (self.model_extra or {}).items() if name in _OVERRIDABLE
        }
        return current.changed(changes | given)


def answer(
    request: GenerationRequest, desk: Desk, loaded: LoadedModel, shelf: ScriptShelf, abort: Event
) -> Result:
    work, tokenizer = desk.work, loaded.model.tokenizer
    settings = request.settings(work.settings)
    loaded.window(settings)
    chunks = work.story.passages.texts if request.use_story else ()

    prompt = request.prompt
    if tokenizer.wants_start:
        # The context gets its marker at the very top, which may be above the memory.
        prompt = prompt.removeprefix(tokenizer.decode([tokenizer.start_id]))
    if chunks and settings.frmtadsnsp:
        prompt = Formatter(settings, settings).input(prompt, last_text(chunks))
    lore = work.story.lore if request.use_world_info else None
    data = desk.script_data(work, len(chunks) - 1)
    occasion = Occasion(prompt, is_request=True)
    scene = Scene(tokenizer, loaded.window, settings, chunks, lore, data, occasion=occasion)
    hooks = shelf.hooks(scene, loaded, abort, use_scripts=request.use_userscripts)
    hooks.inmod()
    scene.add_submission(scene.submission)
    build_context = partial(request_context, scene, bool(chunks))
    composition = Composition(loaded.request_cache, scene.settings, hooks, build_context, abort)
    for _ in composition.run(
        lambda text, _: Formatter(scene.settings, scene.settings).output(text)
    ):
        pass
    if composition.error:
        loaded.recover_from(composition.error)
        raise composition.error
    return composition.result()
