"""Bets on how far a score moves over a grid. Scores are `[..., setting, seed]`, in [0, 1] or NaN."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from trpo_lab.stats.bets import Leads, mean_evidence


def ordered_pairs(settings: int) -> tuple[np.ndarray, np.ndarray]:
    first, second = np.nonzero(~np.eye(settings, dtype=bool))
    return first, second


def _losses(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`[..., pair, seed]`: the least and the most that is lost from a pair's first setting to its second."""
    first, second = ordered_pairs(scores.shape[-2])
    low, high = np.nan_to_num(scores, nan=0.0), np.nan_to_num(scores, nan=1.0)
    return low[..., first, :] - high[..., second, :], high[..., first, :] - low[..., second, :]


@dataclass(frozen=True)
class Gap:
    """A bet on the gap from the best setting's mean score to the worst's."""

    pairs: Leads
    reach: float = 1.0

    @classmethod
    def of(cls, scores: np.ndarray, planned: np.ndarray) -> Self:
        """`planned` marks the seeds that each setting was given. A pair has those of both."""
        first, second = ordered_pairs(scores.shape[-2])
        return cls(Leads(*_losses(scores), 1.0 * planned[..., first, :] * planned[..., second, :]))

    def above(self, value: float, times: float = 1) -> np.ndarray:
        return mean_evidence(self.pairs.above(value, times))

    def below(self, value: float, times: float = 1) -> np.ndarray:
        return np.asarray(self.pairs.below(value, times).min(axis=-1))


@dataclass(frozen=True)
class GapLead:
    """A bet on their gap less ours. The leads are Cᵢⱼ = (their loss over pair j − ours over pair i) / 2."""

    contrasts: Leads
    reach: float = 1.0

    @classmethod
    def of(cls, ours: np.ndarray, theirs: np.ndarray, weights: np.ndarray) -> Self:
        our_low, our_high = (losses[..., :, None, :] for losses in _losses(ours))
        their_low, their_high = (losses[..., None, :, :] for losses in _losses(theirs))
        return cls(Leads((their_low - our_high) / 2, (their_high - our_low) / 2, weights, reach=2))

    def above(self, value: float, times: float = 1) -> np.ndarray:
        """Whichever of our pairs is the widest, some pair of theirs is wider."""
        return np.asarray(mean_evidence(self.contrasts.above(value, times), axis=-1).min(axis=-1))

    def below(self, value: float, times: float = 1) -> np.ndarray:
        return np.asarray(mean_evidence(self.contrasts.below(value, times), axis=-2).min(axis=-1))


def pair_means(scores: np.ndarray, planned: np.ndarray) -> np.ndarray:
    """`[setting, setting]`: the mean loss from one to the other.

    It is that of the seeds at which both have a score, kept to what the missing runs could make of it.
    """

    def mean_loss(first: np.ndarray, second: np.ndarray, counted: np.ndarray) -> np.ndarray:
        both = counted[:, None] & counted[None]
        total: np.ndarray = np.where(both, first[:, None] - second[None], 0).sum(axis=-1)
        return np.asarray(total / np.maximum(both.sum(axis=-1), 1))

    low, high = np.nan_to_num(scores, nan=0.0), np.nan_to_num(scores, nan=1.0)
    seen = mean_loss(scores, scores, planned & ~np.isnan(scores))
    return np.asarray(np.clip(seen, mean_loss(low, high, planned), mean_loss(high, low, planned)))


def decades_within(points: Sequence[float], best: int, is_close: np.ndarray) -> tuple[float, float] | None:
    """The decades below and above the best setting over which every setting is close to it.

    A flat stretch further out could be one where nothing is learned, so the first that is not close ends it.
    """
    if points[0] <= 0:
        return None
    first = last = best
    while first > 0 and is_close[first - 1]:
        first -= 1
    while last + 1 < len(points) and is_close[last + 1]:
        last += 1
    below, above = points[best] / points[first], points[last] / points[best]
    return round(math.log10(below), 9), round(math.log10(above), 9)


def widest_range(points: Sequence[float], best: int, is_close: np.ndarray) -> float | None:
    """In decades, the widest unbroken range around the best setting in which every pair `is_close`."""
    if points[0] <= 0:
        return None
    widest, start = 0.0, 0
    for end, point in enumerate(points):
        start = max([start, *(i + 1 for i in range(start, end) if not is_close[i, end])])
        if start <= best <= end:
            widest = max(widest, math.log10(point / points[start]))
    return round(widest, 9)
