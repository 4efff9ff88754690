"""From a row of logits to one token.

Each step narrows or rescales the candidates. None sorts more of them than its cut depends on.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator

from talewright.errors import ModelError
from talewright.validation import Validated

Floats = NDArray[np.float32]

# As good as infinite, with room left for the coldest temperature to multiply it.
MAX_LOGIT = 1e20
_NO_TOKEN = (
    "No token is allowed here: scripts and bans have ruled out every one. "
    "Switch off a script or a ban, and try again."
)
_NO_NUMBERS = (
    "The model's scores are not numbers: its weights or a LoRA are damaged, or they overflow on "
    "this device. Try it without LoRAs, or choose another model or a GGUF file of it."
)


def no_token_error(row: Floats) -> ModelError:
    """For a row with nothing to draw. A model that fails gives NaN for all but what is banned."""
    return ModelError(_NO_NUMBERS if np.isnan(row).mean() > 0.5 else _NO_TOKEN)


class Sampler(IntEnum):
    """The ids of `sampler_order`."""

    TOP_K = 0
    TOP_A = 1
    TOP_P = 2
    TAIL_FREE = 3
    TYPICAL = 4
    TEMPERATURE = 5
    REPETITION_PENALTY = 6


class SamplerSettings(Validated):
    temperature: float = Field(0.5, ge=0, le=100)
    top_k: int = Field(0, ge=0)
    top_a: float = Field(0.0, ge=0)
    top_p: float = Field(0.9, ge=0, le=1)
    min_p: float = Field(0.0, ge=0, le=1)
    tfs: float = Field(1.0, ge=0, le=1)
    typical: float = Field(1.0, ge=0, le=1)
    rep_pen: float = Field(1.1, ge=1, le=100)
    rep_pen_range: int = Field(2048, ge=0, le=2**31)
    rep_pen_slope: float = Field(1.0, ge=0, le=100)
    use_alt_rep_pen: bool = False
    sampler_order: list[int] = [6, 0, 1, 2, 3, 4, 5]

    @field_validator("sampler_order")
    @classmethod
    def _complete_order(cls, order: list[int]) -> list[int]:
        # Presets from before the penalty could be moved list only the other six.
        if len(order) == len(Sampler) - 1:
            order = [Sampler.REPETITION_PENALTY.value, *order]
        if sorted(order) != list(Sampler):
            raise ValueError("Should list each of the sampler ids 0 to 6 once")
        return order


@cache
def _all_ids(count: int) -> NDArray[np.intp]:
    """Shared, because fresh memory of this size would cost as much as all of the sampling."""
    return np.arange(count)


@dataclass(frozen=True)
class Candidates:
    """The tokens still in the running, by rising id."""

    ids: NDArray[np.intp]
    logits: Floats
    vocabulary_size: int

    @classmethod
    def of(cls, row: Floats) -> Self:
        """NaN counts as impossible, and +inf as certain."""
        logits = np.fmax(row, -MAX_LOGIT)
        if (best := logits.max()) == -MAX_LOGIT:
            raise no_token_error(row)
        if best > MAX_LOGIT:
            logits = np.minimum(logits, MAX_LOGIT)
        return cls(_all_ids(row.size), logits, row.size)

    @cached_property
    def surprise(self) -> Floats:
        """How far each logit lies below the best."""
        return float(self.logits.max()) - self.logits

    @cached_property
    def probabilities(self) -> Floats:
        weights: Floats = self.logits - self.logits.max()
        np.exp(weights, out=weights)
        weights /= weights.sum()
        return weights

    def only(self, kept: NDArray[Any]) -> Self:
        return type(self)(self.ids[kept], self.logits[kept], self.vocabulary_size)


def top_k(candidates: Candidates, k: int) -> Candidates:
    if not 0 < k < candidates.ids.size:
        return candidates
    return candidates.only(np.sort(np.argpartition(candidates.logits, -k)[-k:]))


def min_p(candidates: Candidates, share: float) -> Candidates:
    """Drop what is less likely than `share` of the best token."""
    if share == 0:
        return candidates
    return candidates.only(candidates.surprise <= -np.log(min(share, 1)))


def top_a(candidates: Candidates, a: float) -> Candidates:
    return min_p(candidates, a * candidates.probabilities.max()) if a else candidates


def top_p(candidates: Candidates, mass: float) -> Candidates:
    if mass == 1:
        return candidates
    # All the tokens below this floor together hold less than the mass that is to be dropped.
    likely = np.flatnonzero(candidates.probabilities >= (1 - mass) / (2 * candidates.ids.size))
    head = candidates.only(likely)
    return head.only(_nearest_with_mass(head.surprise, candidates.probabilities[likely], mass))


def typical(candidates: Candidates, mass: float) -> Candidates:
    if mass == 1:
        return candidates
    # -ln p and the entropy both exceed these two by the log of the normaliser.
    expected_surprise = (candidates.probabilities * candidates.surprise).sum()
    distances = np.abs(candidates.surprise - expected_surprise)
    return candidates.only(_nearest_with_mass(distances, candidates.probabilities, mass))


def _nearest_with_mass(distances: Floats, probabilities: Floats, mass: float) -> NDArray[np.bool]:
    """A mask of the fewest candidates, nearest first, whose probabilities reach `mass`.

    A histogram finds the band of distances in which the mass is reached. Only that is sorted.
    """
    bands_per_nat, last_band = 8, 255
    bands = np.minimum((distances - distances.min()) * bands_per_nat, last_band).astype(np.intp)
    mass_through = np.bincount(bands, probabilities).cumsum()
    edge = min(int(mass_through.searchsorted(mass)), mass_through.size - 1)
    on_edge = np.flatnonzero(bands == edge)
    on_edge = on_edge[distances[on_edge].argsort(kind="stable")]
    missing = mass - (mass_through[edge - 1] if edge else 0)
    kept: NDArray[np.bool] = bands < edge
    kept[on_edge[: probabilities[on_edge].cumsum(dtype=float).searchsorted(missing) + 1]] = True
    return kept


def tail_free(candidates: Candidates, share: float) -> Candidates:
    """Cut the sorted probabilities where `share` of their total curvature has gone by."""
    if share == 1:
        return candidates
    # A token that an earlier step dropped lies on the curve too, at zero.
    zeros = min(2, candidates.vocabulary_size - candidates.ids.size)
    probabilities = np.pad(candidates.probabilities, (0, zeros))
    head_size = 256
    while True:
        whole = head_size >= probabilities.size
        head = probabilities if whole else np.partition(probabilities, -head_size)[-head_size:]
        head = np.sort(head)[::-1]
        curvature = np.abs(np.diff(head, 2)).cumsum(dtype=float)
        if not curvature.any() and whole:
            return candidates
        # The unsorted tail bends by at most twice its height. If that cannot move the cut, stop.
        unseen = 0 if whole else 2 * head[-2]
        low, high = curvature.searchsorted(share * (curvature[-1] + np.array([0, unseen])), "right")
        if whole or low == high < curvature.size:
            return top_k(candidates, int(low) + 1)
        head_size *= 4


def temperature(candidates: Candidates, value: float) -> Candidates:
    # The floor keeps the quotient finite, and is already as good as greedy.
    return replace(candidates, logits=candidates.logits / max(value, 1e-9))


def penalties_for(
    history: Sequence[int], settings: SamplerSettings
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The tokens that are penalised, by rising id, and the factor for each."""
    reach, slope = settings.rep_pen_range, settings.rep_pen_slope
    newest_first = np.array(history[-reach:], dtype=np.intp)[::-1]
    tokens, ages = np.unique(newest_first, return_index=True)
    if reach < 2 or slope == 0:
        return tokens, np.full(tokens.size, settings.rep_pen)
    x = 1 - 2 * ages / (reach - 1)
    y = slope * x / (1 - np.abs(x) + np.abs(x) * slope)
    return tokens, 1 + (settings.rep_pen - 1) * (y + 1) / 2


def repetition_penalty(
    candidates: Candidates, history: Sequence[int], settings: SamplerSettings
) -> Candidates:
    if settings.rep_pen == 1:
        return candidates
    tokens, penalties = penalties_for(history, settings)
    places = candidates.ids.searchsorted(tokens).clip(max=candidates.ids.size - 1)
    present = candidates.ids[places] == tokens
    places, penalties = places[present], penalties[present]
    logits = candidates.logits.copy()
    if settings.use_alt_rep_pen:
        logits[places] -= np.log(penalties)
    else:
        logits[places] *= np.where(logits[places] > 0, 1 / penalties, penalties)
    return replace(candidates, logits=logits)


def narrow(row: Floats, history: Sequence[int], settings: SamplerSettings) -> Candidates:
    """The distribution that the next token is drawn from."""
    candidates = Candidates.of(row)
    if settings.temperature == 0:
        candidates = repetition_penalty(candidates, history, settings)
        return candidates.only(candidates.logits.argmax(0, keepdims=True))
    for sampler in settings.sampler_order:
        match sampler:
            case Sampler.TOP_K:
                candidates = top_k(candidates, settings.top_k)
            case Sampler.TOP_A:
                candidates = top_a(candidates, settings.top_a)
            case Sampler.TOP_P:
                # Min-p has no id in the order. It follows top-p, as KoboldCpp's clients expect.
                candidates = min_p(top_p(candidates, settings.top_p), settings.min_p)
            case Sampler.TAIL_FREE:
                candidates = tail_free(candidates, settings.tfs)
            case Sampler.TYPICAL:
                candidates = typical(candidates, settings.typical)
            case Sampler.TEMPERATURE:
                candidates = temperature(candidates, settings.temperature)
            case Sampler.REPETITION_PENALTY:
                candidates = repetition_penalty(candidates, history, settings)
    return candidates


def draw(candidates: Candidates, random: np.random.Generator) -> int:
    mass_through = candidates.probabilities.cumsum(dtype=float)
    place = mass_through.searchsorted(random.random() * mass_through[-1], "right")
    return int(candidates.ids[place])
