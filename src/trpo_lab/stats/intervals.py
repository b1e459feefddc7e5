"""Samples, and the t interval that describes an arm's mean in tables and figures. No verdict rests on it."""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

type Sample = Mapping[str, Mapping[Hashable, float]]
"""One number a run: environment -> seed -> value."""

ALPHA = 0.03
"""Returns are not normal, so a t interval has to aim above 95% to come near it."""
MIN_SEEDS = 3


@dataclass(frozen=True)
class Interval:
    """An estimate and its interval. None stands for what the data cannot give."""

    estimate: float | None = None
    low: float | None = None
    high: float | None = None


def critical_value(freedom: float | np.ndarray) -> np.ndarray:
    """Standard errors to either side."""
    return np.asarray(stdtrit(freedom, 1 - ALPHA / 2))


def mean_of(sample: Sample) -> float:
    """The mean of the environments' means."""
    return math.fsum(math.fsum(values.values()) / len(values) for values in sample.values()) / len(sample)


def mean_interval(sample: Sample, paired: bool) -> Interval:
    """Paired, a seed's deviations on all environments are added before they are squared. Unpaired, the
    environments' degrees of freedom are combined by Satterthwaite's formula.
    """
    if not sample:
        return Interval()
    estimate = mean_of(sample)
    if min(map(len, sample.values())) < MIN_SEEDS:
        return Interval(estimate)
    deviations: dict[str | None, dict[Hashable, float]] = defaultdict(lambda: defaultdict(float))
    fewest: dict[str | None, int] = {}
    for env, values in sample.items():
        block, count, mean = None if paired else env, len(values), mean_of({env: values})
        fewest[block] = min(count, fewest.get(block, count))
        for seed, value in values.items():
            deviations[block][seed] += (value - mean) / math.sqrt(count * (count - 1)) / len(sample)
    errors = {block: math.hypot(*units.values()) for block, units in deviations.items()}
    if not (error := math.hypot(*errors.values())):
        return Interval(estimate, estimate, estimate)
    freedom = 1 / sum((errors[block] / error) ** 4 / (fewest[block] - 1) for block in errors)
    reach = float(critical_value(freedom)) * error
    return Interval(estimate, estimate - reach, estimate + reach)


def shared_environments(*samples: Mapping[str, object]) -> list[str]:
    return [env for env in samples[0] if all(env in sample for sample in samples)]
