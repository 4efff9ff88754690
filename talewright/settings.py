"""Every setting, under the name that it has in the API."""

from typing import Literal

from pydantic import Field

from talewright.modeling.gen_state import MAX_SEQUENCES
from talewright.modeling.samplers import SamplerSettings
from talewright.story.settings import FormatSettings, StorySettings
from talewright.validation import Phrase, Validated

GenMode = Literal["standard", "until_newline", "until_sentence_end", "forever", "until_eos"]

MAX_TOKENS = 2**24
RANDOM_SEED = -1


class ScriptLimits(Validated):
    script_genmod_seconds: float = Field(5.0, ge=0.1, le=3600)
    """For the hooks that run at every token."""
    script_hook_seconds: float = Field(30.0, ge=0.1, le=3600)
    script_memory_mb: int = Field(256, ge=16, le=65536)
    script_ask_calls: int = Field(16, ge=0, le=1000)
    script_ask_tokens: int = Field(2048, ge=0, le=2**20)


class Preferences(SamplerSettings, FormatSettings, ScriptLimits):
    """The settings that all stories share."""

    max_length: int = Field(200, ge=0, le=MAX_TOKENS)
    max_context_length: int = Field(2048, ge=1, le=MAX_TOKENS)
    n: int = Field(1, ge=1, le=MAX_SEQUENCES)
    gen_mode: GenMode = "standard"
    stop_sequence: list[Phrase] = Field([], max_length=256)
    trim_stop: bool = True
    sampler_seed: int = Field(RANDOM_SEED, ge=RANDOM_SEED, lt=2**64)
    sampler_full_determinism: bool = False
    use_default_badwordsids: bool = True
    planner: Literal["stable", "classic"] = "stable"
    read_ahead: bool = True
    context_shift: bool = True
    prompt_lookup: bool = False
    speculative_tokens: int = Field(4, ge=1, le=16)
    parallel_candidates: bool = True
    dynamicscan: bool = True
    nopromptgen: bool = False
    nogenmod: bool = False

    @property
    def shifts_context(self) -> bool:
        return self.context_shift and not self.sampler_full_determinism

    @property
    def most_guesses(self) -> int:
        """Checking several tokens at once changes the rounding."""
        return 0 if self.sampler_full_determinism else self.speculative_tokens


class Settings(StorySettings, Preferences):
    """The open story's settings and the shared ones, as users see them: in one list."""
