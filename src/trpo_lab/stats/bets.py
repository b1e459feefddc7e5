"""Tests by betting (Waudby-Smith and Ramdas 2024). They hold for any distribution and at any stopping time.

Evidence is the logarithm of an e-value: of the wealth of a bettor who began with 1. While the bet is wrong,
wealth ever reaches w with probability at most 1/w (Ville's inequality).
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np


@dataclass(frozen=True)
class Stakes:
    """Each share of the first wealth stakes its own fraction on every seed."""

    fractions: tuple[float, ...]
    shares: tuple[float, ...]


# Scores vary little against their range, so bold stakes pay. The timid ones resolve large, noisy samples.
ON_SCORES = Stakes((0.02, 0.08, 0.25, 0.6, 0.99), (0.02, 0.04, 0.17, 0.17, 0.6))
# One loss takes all that was staked on a win.
ON_WINS = Stakes((0.02, 0.08, 0.2, 0.4, 0.7, 0.95), (0.02, 0.04, 0.2, 0.24, 0.25, 0.25))


class Bet(Protocol):
    """On a quantity within ±`reach`. `times` projects the evidence to that many times the seeds."""

    @property
    def reach(self) -> float: ...

    def above(self, value: float, times: float = 1) -> np.ndarray:
        """The evidence that the quantity exceeds `value`. It falls as `value` rises."""

    def below(self, value: float, times: float = 1) -> np.ndarray: ...


def mean_evidence(evidence: np.ndarray, axis: int = -1, shares: Sequence[float] | None = None) -> np.ndarray:
    """A mean of e-values is an e-value, however they depend on one another."""
    top = evidence.max(axis=axis, keepdims=True)
    return np.asarray(np.log(np.average(np.exp(evidence - top), axis, shares)) + top.squeeze(axis))


@dataclass(frozen=True, eq=False)
class Leads:
    """A bet on `reach` × the mean of leads D in [-1, 1], `[..., seed]`: wealth is Π 1 + f·(D − t) / (1 + t).

    A lead with a missing run is only known to lie between `low` and `high`, and each side of the bet takes
    the end that is worst for it. `weights` are the exponents of the factors; see `matches.py`.
    """

    low: np.ndarray
    high: np.ndarray
    weights: np.ndarray
    reach: float = 1.0
    stakes: Stakes = ON_SCORES
    _growth: dict[tuple[int, float], np.ndarray] = field(default_factory=dict, init=False, repr=False)

    def above(self, value: float, times: float = 1) -> np.ndarray:
        return self._evidence(1, value, times)

    def below(self, value: float, times: float = 1) -> np.ndarray:
        return self._evidence(-1, value, times)

    def _evidence(self, side: int, value: float, times: float) -> np.ndarray:
        if (side, value) not in self._growth:
            null = max(side * value / self.reach, -1 + 1e-12)
            payoff = ((self.low if side > 0 else -self.high) - null) / (1 + null)
            growth = [np.vecdot(np.log1p(f * payoff), self.weights) for f in self.stakes.fractions]
            self._growth[side, value] = np.stack(growth, axis=-1)
        return mean_evidence(times * self._growth[side, value], shares=self.stakes.shares)


@dataclass(frozen=True)
class Largest:
    """The largest of several quantities: one can show it high, but it takes all of them to show it low."""

    parts: Sequence[Bet]

    @property
    def reach(self) -> float:
        return max(part.reach for part in self.parts)

    def above(self, value: float, times: float = 1) -> np.ndarray:
        return mean_evidence(np.array([part.above(value, times) for part in self.parts]), axis=0)

    def below(self, value: float, times: float = 1) -> np.ndarray:
        return np.min([part.below(value, times) for part in self.parts], axis=0)


@dataclass(frozen=True)
class Smallest:
    parts: Sequence[Bet]

    @property
    def reach(self) -> float:
        return max(part.reach for part in self.parts)

    def above(self, value: float, times: float = 1) -> np.ndarray:
        return np.min([part.above(value, times) for part in self.parts], axis=0)

    def below(self, value: float, times: float = 1) -> np.ndarray:
        return mean_evidence(np.array([part.below(value, times) for part in self.parts]), axis=0)


@dataclass(frozen=True)
class Chosen:
    """One of `among` quantities, picked after all were seen. Each had that share of the first wealth."""

    bet: Bet
    among: int

    @property
    def reach(self) -> float:
        return self.bet.reach

    def above(self, value: float, times: float = 1) -> np.ndarray:
        return np.asarray(self.bet.above(value, times) - np.log(self.among))

    def below(self, value: float, times: float = 1) -> np.ndarray:
        return np.asarray(self.bet.below(value, times) - np.log(self.among))
