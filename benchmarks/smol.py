"""The SmolLM2 models that the benchmarks take by their sizes."""

from dataclasses import dataclass
from typing import Self

import torch
from transformers import AutoConfig, AutoModelForCausalLM

SIZES = ("135M", "360M", "1.7B")


def model_name(size: str) -> str:
    return f"HuggingFaceTB/SmolLM2-{size}-Instruct"


@dataclass(frozen=True)
class Shape:
    """Counts of the numbers that a step reads."""

    layer_weights: int
    output_weights: int
    """These models' embeddings are their output matrix."""
    cached_a_token: int

    @classmethod
    def of(cls, size: str) -> Self:
        config = AutoConfig.from_pretrained(model_name(size))
        with torch.device("meta"):
            outline = AutoModelForCausalLM.from_config(config)
        return cls(
            outline.num_parameters(exclude_embeddings=True),
            config.vocab_size * config.hidden_size,
            2 * config.num_hidden_layers * config.num_key_value_heads * config.head_dim,
        )
