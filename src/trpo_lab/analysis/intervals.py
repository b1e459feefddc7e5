"""The one interval that every verdict rests on: Student's t for a weighted sum of means."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

type Sample = Mapping[str, Mapping[Hashable, float]]
"""One number a run: environment -> seed -> value."""

ALPHA = 0.03
"""Returns are not normal, so a t interval has to aim above 95% to reach it. See docs/statistics.md."""
MIN_SEEDS = 3
"""With two seeds, equal arms whose returns have two humps look wholly apart one time in eight."""
MAX_SEEDS_ADVISED = 10_000
POWER = 0.8


@dataclass(frozen=True)
class Interval:
    """An estimate and its 95% interval. None stands for what the data cannot give."""

    estimate: float | None = None
    low: float | None = None
    high: float | None = None


def critical_value(freedom: float | np.ndarray, comparisons: int = 1) -> np.ndarray:
    """Standard errors to either side, Bonferroni-corrected for that many comparisons."""
    return stdtrit(freedom, 1 - ALPHA / (2 * comparisons))


@dataclass(frozen=True)
class Contrast:
    """A weighted sum of means, with its standard error, its degrees of freedom and its fewest seeds."""

    estimate: float
    error: float
    freedom: float
    seeds: int

    def interval(self, comparisons: int = 1) -> Interval:
        if self.seeds < MIN_SEEDS:
            return Interval(self.estimate)
        reach = float(critical_value(self.freedom, comparisons)) * self.error
        return Interval(self.estimate, self.estimate - reach, self.estimate + reach)

    def seeds_to_resolve(self, distance: float, comparisons: int = 1) -> int | None:
        """Seeds at which the interval clears a line `distance` from the estimate four times in five."""
        if self.seeds < MIN_SEEDS:
            return None

        def is_enough(seeds: int) -> bool:
            critical = critical_value(self.freedom * (seeds - 1) / (self.seeds - 1), comparisons)
            return bool((critical + ndtri(POWER)) * self.error * math.sqrt(self.seeds / seeds) < distance)

        seeds = bisect_left(range(MAX_SEEDS_ADVISED), True, lo=self.seeds + 1, key=is_enough)
        return seeds if self.seeds < seeds < MAX_SEEDS_ADVISED else None


def contrast(terms: Sequence[tuple[float, Sample]], paired: bool) -> Contrast:
    """Σ weight × (the mean over environments of a sample's means). All samples hold the same environments.

    Paired runs of one seed, in any arm or environment, form one unit, whose deviations are added before
    they are squared: on complete data that is the paired t test. Unpaired, the variance is Welch's. Its
    degrees of freedom are the smaller arm's (Hsu), combined over environments by Satterthwaite's formula.
    """
    parts = []
    deviations: dict[str | None, dict[Hashable, float]] = defaultdict(lambda: defaultdict(float))
    fewest: dict[str | None, int] = {}
    for term, (weight, sample) in enumerate(terms):
        share = weight / len(sample)
        for env, values in sample.items():
            block, count = None if paired else env, len(values)
            mean = math.fsum(values.values()) / count
            parts.append(share * mean)
            fewest[block] = min(count, fewest.get(block, count))
            factor = share / math.sqrt(max(count * (count - 1), 1))
            units = deviations[block]
            for seed, value in values.items():
                units[seed if paired else (term, seed)] += factor * (value - mean)

    estimate = math.fsum(parts)
    # Equal constant arms have no spread, so a rounding error alone would make one of them the winner.
    if abs(estimate) <= 1e-12 * max(map(abs, parts)):
        estimate = 0.0
    errors = {block: math.hypot(*units.values()) for block, units in deviations.items()}
    error, seeds = math.hypot(*errors.values()), min(fewest.values())
    if error == 0 or seeds < 2:
        return Contrast(estimate, error, seeds - 1, seeds)
    freedom = 1 / sum((errors[block] / error) ** 4 / (fewest[block] - 1) for block in errors)
    return Contrast(estimate, error, freedom, seeds)


def difference(a: Sample, b: Sample, paired: bool) -> Contrast:
    return contrast([(1, a), (-1, b)], paired)


def mean_of(sample: Sample, paired: bool) -> Contrast:
    return contrast([(1, sample)], paired)


def restrict(sample: Sample, environments: Sequence[str]) -> Sample:
    return {env: sample[env] for env in environments}


def shared_environments(*samples: Sample) -> list[str]:
    return [env for env in samples[0] if all(env in sample for sample in samples)]
