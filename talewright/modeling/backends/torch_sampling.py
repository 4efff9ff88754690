"""The samplers of `samplers.py` for a row that stays on its device.

A dropped token keeps its place with a logit of -inf. No shape depends on a value, so the host
waits for the device only once, for the token.
"""

from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from talewright.modeling.model import DeviceRow, Logits
from talewright.modeling.samplers import MAX_LOGIT, Candidates, Sampler, SamplerSettings

_DROPPED = -torch.inf


class TorchRow(DeviceRow):
    def __init__(self, logits: Tensor) -> None:
        self._logits = logits

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Logits:
        return self._logits.to("cpu", copy=True).numpy().astype(dtype or np.float32, copy=False)

    def sample(
        self, history: list[int], settings: SamplerSettings, banned: frozenset[int], chance: float
    ) -> int:
        raise NotImplementedError
