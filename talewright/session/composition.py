"""Where story and model meet: one generation, from a text to its finished outputs."""

import secrets
from collections.abc import Callable, Iterator, Set
from threading import Event

from talewright.bridge.hooks import Hooks
from talewright.errors import TalewrightError
from talewright.modeling.cache import ContextCache
from talewright.modeling.decode import TextEvent, generate, stream
from talewright.modeling.gen_state import FinishReason, GenState, SequenceState
from talewright.modeling.stoppers import (
    ChatStopper,
    CoreStopper,
    SentenceStopper,
    SingleLineStopper,
    Stopper,
    StopSequenceStopper,
    WorldInfoStopper,
)
from talewright.modeling.tokenizer import Tokenizer
from talewright.session.engine import expected
from talewright.session.events import Output, Result
from talewright.settings import RANDOM_SEED, Settings
from talewright.story.lore import LoreWatch
from talewright.story.planner import Plan, plan_plain


class Composition:
    def __init__(
        self,
        context_cache: ContextCache,
        settings: Settings,
        hooks: Hooks,
        abort: Event,
        *,
        is_bare_prompt: bool = False,
    ) -> None:
        """`settings` are those at the start. Scripts may change the scene's as it goes."""
        self._scene = hooks.scene
        tokenizer, window = self._scene.tokenizer, self._scene.window(settings)
        # Reading in other pieces changes the rounding, so an exact repeat starts from nothing.
        exact = settings.sampler_full_determinism
        self._cache = ContextCache(context_cache.model) if exact else context_cache
        self._settings = settings
        self._hooks = hooks
        self._is_bare_prompt = is_bare_prompt
        self._contexts: dict[object, tuple[Plan, list[int]]] = {}
        self._plans: dict[int, Plan] = {}
        self._watch: LoreWatch | None = None
        self.error: TalewrightError | None = None
        is_open_ended = settings.gen_mode in ("forever", "until_eos")
        is_random = settings.sampler_seed == RANDOM_SEED
        self.state = GenState(
            tokenizer,
            settings,
            max_tokens=window if is_open_ended else settings.max_length,
            window=window,
            # JavaScript holds 53 bits exactly.
            seed=secrets.randbits(53) if is_random else settings.sampler_seed,
            sequence_count=settings.n,
            banned=_banned_tokens(tokenizer, settings),
            abort=abort,
        )

    def run(self, format_output: Callable[[str, FinishReason | None], str]) -> Iterator[TextEvent]:
        """Tokens, outmod, formatting. However it ends, each sequence keeps the text that it has."""
        if self._scene.is_halted:
            self.state.finish_running(FinishReason.SCRIPT)
        else:
            yield from self._generate()
        for sequence, text in zip(
            self.state.sequences, self._hooks.outmod(self.state.sequences), strict=True
        ):
            sequence.text = format_output(text, sequence.finish_reason)
            yield from stream(sequence, sequence.text)

    def result(self) -> Result:
        plans = self._plans.values()
        return Result(
            [
                Output(one.text, one.finish_reason, one.stop_sequence, len(one.tokens))
                for one in self.state.sequences
                if one.finish_reason
            ],
            prompt_tokens=len(self.state.sequences[0].context),
            evaluated_tokens=self.state.evaluated_tokens,
            lore=list(dict.fromkeys(uid for plan in plans for uid in plan.lore if uid > 0)),
            warnings=list(dict.fromkeys(warning for plan in plans for warning in plan.warnings)),
            error=str(self.error) if self.error else None,
        )

    def _generate(self) -> Iterator[TextEvent]:
        steered = self._hooks.defines("genmod") and not self._settings.nogenmod
        genmod = self._hooks.genmod if steered else None
        try:
            stoppers = list(self._stoppers())
            yield from generate(self.state, self._cache, self._build_context, stoppers, genmod)
        except Exception as error:
            self.error = expected(error)
            self.state.finish_running(FinishReason.ERROR)

    def _stoppers(self) -> Iterator[Stopper]:
        settings = self._settings
        if settings.stop_sequence:
            yield StopSequenceStopper(settings.stop_sequence, trim=settings.trim_stop)
        if settings.mode == "chat":
            yield ChatStopper(f"{settings.chatname}:", after_space=True)
        if settings.mode == "adventure":
            yield ChatStopper(">", after_space=False)
        if settings.singleline or settings.gen_mode == "until_newline":
            yield SingleLineStopper(keep_break=not settings.singleline)
        if settings.gen_mode == "until_sentence_end":
            yield SentenceStopper()
        yield from self._hooks.stoppers()
        yield WorldInfoStopper(self._fired_lore)
        yield CoreStopper()

    def _fired_lore(self, text: str, new_from: int) -> Set[int]:
        scene = self._scene
        if not (scene.settings.dynamicscan and scene.lore.entries):
            return set()
        if self._watch is None or self._watch.book is not scene.lore:
            plan, _ = self._context(frozenset())
            preceding = next(filter(None, reversed(scene.chunks)), "")
            self._watch, new_from = LoreWatch(scene.lore, preceding, plan.keys_found), 0
        return self._watch.fired(text, new_from)

    def _build_context(self, sequence: SequenceState) -> list[int]:
        self.state.window = self._scene.window(self._scene.settings)
        self._plans[sequence.index], tokens = self._context(frozenset(sequence.lore_seen))
        return tokens

    def _context(self, written_lore: Set[int]) -> tuple[Plan, list[int]]:
        """Candidates mostly want the same context."""
        key = (written_lore, self._scene.version)
        if key not in self._contexts:
            if len(self._contexts) > self._settings.n:
                self._contexts.clear()
            self._contexts[key] = self._plan(written_lore)
        return self._contexts[key]

    def _plan(self, written_lore: Set[int]) -> tuple[Plan, list[int]]:
        scene, settings = self._scene, self._scene.settings
        max_tokens = scene.window(settings) - settings.max_length
        has_more = settings.memory or settings.authors_note or scene.lore.entries
        if self._is_bare_prompt and not has_more:
            plan = plan_plain(scene.chunks[-1], max_tokens)
        else:
            plan = scene.plan(written_lore)
        return plan, scene.tokenizer.encode_context(plan.text, max_tokens)


def _banned_tokens(tokenizer: Tokenizer, settings: Settings) -> frozenset[int]:
    banned: frozenset[int] = frozenset()
    if settings.use_default_badwordsids:
        banned = tokenizer.bracket_ids | tokenizer.end_ids | set(tokenizer.control_tokens)
    if settings.gen_mode == "forever":
        return banned | tokenizer.end_ids
    return banned - tokenizer.end_ids if settings.gen_mode == "until_eos" else banned
