"""Every setting, under the name that it has in the API."""

from typing import Annotated, Literal

from pydantic import Field

from talewright.modeling.gen_state import MAX_SEQUENCES
from talewright.modeling.samplers import SamplerSettings
from talewright.story.settings import FormatSettings, StorySettings
from talewright.validation import Phrase

GenMode = Literal["standard", "until_newline", "until_sentence_end", "forever", "until_eos"]
TokenCount = Annotated[int, Field(ge=1, le=2**24)]

RANDOM_SEED = -1


class Preferences(SamplerSettings, FormatSettings):
    """The settings that all stories share."""

    max_length: TokenCount = 200
    max_context_length: TokenCount = 2048
    n: int = Field(1, ge=1, le=MAX_SEQUENCES)
    gen_mode: GenMode = "standard"
    stop_sequence: list[Phrase] = Field([], max_length=256)
    trim_stop: bool = True
    sampler_seed: int = Field(RANDOM_SEED, ge=RANDOM_SEED, lt=2**64)
    sampler_full_determinism: bool = False
    use_default_badwordsids: bool = True
    dynamicscan: bool = True
    nopromptgen: bool = False
    nogenmod: bool = False


class Settings(StorySettings, Preferences):
    """The open story's settings and the shared ones, as users see them: in one list."""
