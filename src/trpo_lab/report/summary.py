"""What each arm scored: over its environments together, and on each one."""

from dataclasses import dataclass

import numpy as np

from trpo_lab.results.runs import Results, Score, count_statuses
from trpo_lab.stats import aggregates
from trpo_lab.stats.intervals import Interval, Sample, mean_interval


@dataclass(frozen=True)
class CellSummary:
    """One arm on one environment, in that environment's own returns."""

    runs: int
    diverged: int
    missing: int
    mean: Interval
    iqm: Interval
    last_step: float | None


@dataclass(frozen=True)
class ArmSummary:
    """One arm, in the report's unit."""

    name: str
    runs: int
    diverged: int
    missing: int
    mean: Interval
    iqm: Interval
    median: Interval
    optimality_gap: Interval
    environments: dict[str, CellSummary]


def mean_on(sample: Sample, env: str) -> Interval:
    """For one arm on one environment, pairing makes no difference."""
    return mean_interval({env: sample[env]} if env in sample else {}, paired=True)


def summarise(results: Results, arm: str, score: Score) -> ArmSummary:
    scores, returns = results.scores(arm, score), results.returns(arm, score)
    cells = {}
    for env, runs in results.arms[arm].items():
        sample = {env: returns[env]} if env in returns else {}
        ends = [run.curve.steps[-1] for run in runs if run.curve]
        cells[env] = CellSummary(
            **count_statuses(runs),
            mean=mean_on(returns, env),
            iqm=aggregates.bootstrap(aggregates.iqm, sample),
            last_step=float(np.max(ends)) if ends else None,
        )
    mean = mean_interval(scores, results.is_paired(arm))
    has_optimum = results.normalized or not results.normalize
    return ArmSummary(
        name=arm,
        **count_statuses(results.runs_of(arm)),
        mean=mean,
        iqm=aggregates.bootstrap(aggregates.iqm, scores),
        # The median of one or two environments' means is their mean, and must not get a second interval.
        median=aggregates.bootstrap(aggregates.median, scores) if len(scores) > 2 else mean,
        optimality_gap=aggregates.bootstrap(aggregates.optimality_gap, scores if has_optimum else {}),
        environments=cells,
    )
