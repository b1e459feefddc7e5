"""Descriptive measures over runs and environments (Agarwal et al. 2021). No verdict rests on them."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import ndtr

from trpo_lab.stats.intervals import MIN_SEEDS, Interval, Sample, critical_value
from trpo_lab.stats.matches import doubled_wins

RESAMPLES = 2000
VALUES_AT_ONCE = 1_000_000

type Strata = Sequence[np.ndarray]
"""One array `[..., run]` for each environment."""
type Statistic = Callable[[Strata], np.ndarray]


def iqm(strata: Strata) -> np.ndarray:
    """Pool the runs, drop ⌊N/4⌋ from each end, average."""
    pooled = np.sort(np.concatenate(strata, axis=-1), axis=-1)
    count = pooled.shape[-1]
    return np.asarray(pooled[..., count // 4 : count - count // 4].mean(axis=-1))


def median(strata: Strata) -> np.ndarray:
    """The median of the environments' means."""
    return np.median([scores.mean(axis=-1) for scores in strata], axis=0)


def optimality_gap(strata: Strata) -> np.ndarray:
    """The mean shortfall from a normalised score of 1."""
    return np.mean([np.maximum(1 - scores, 0).mean(axis=-1) for scores in strata], axis=0)


def strata_of(sample: Sample) -> list[np.ndarray]:
    """Sorted, so that the order of rows in a file cannot move a resampled interval."""
    return [np.sort(list(sample[env].values())) for env in sorted(sample)]


def bootstrap(statistic: Statistic, sample: Sample) -> Interval:
    """Resample seeds within each environment.

    Plain percentiles are too narrow for few seeds, so they are moved out to where a t interval would
    put them (Hesterberg's expanded percentile interval).
    """
    if not sample:
        return Interval()
    strata = strata_of(sample)
    estimate, seeds = float(statistic(strata)), min(map(len, strata))
    if seeds < MIN_SEEDS:
        return Interval(estimate)
    generator = np.random.default_rng(0)
    batch = max(1, VALUES_AT_ONCE // sum(map(len, strata)))
    draws = [
        statistic(
            [generator.choice(scores, (min(batch, RESAMPLES - done), len(scores))) for scores in strata]
        )
        for done in range(0, RESAMPLES, batch)
    ]
    tail = ndtr(-np.sqrt(seeds / (seeds - 1)) * critical_value(seeds - 1))
    low, high = np.quantile(np.concatenate(draws), [tail, 1 - tail])
    return Interval(estimate, float(low), float(high))


def probability_of_improvement(a: Sample, b: Sample) -> float:
    """The chance that a run of `a` beats one of `b` on a random environment. A tie counts half."""
    chances = []
    for ours, theirs in zip(strata_of(a), strata_of(b), strict=True):
        chances.append(doubled_wins(ours, theirs).mean() / (2 * len(theirs)))
    return float(np.mean(chances))


def performance_profile(sample: Sample, thresholds: np.ndarray) -> np.ndarray:
    """The share of runs above each threshold, with every environment weighted alike."""
    shares = [1 - np.searchsorted(scores, thresholds, "right") / len(scores) for scores in strata_of(sample)]
    return np.mean(shares, axis=0)
