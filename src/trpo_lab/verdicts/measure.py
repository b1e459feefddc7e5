"""What a claim compares, and each run's value of it."""

import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field

from trpo_lab.results.runs import Metric, Run, Scale, Score


@dataclass(frozen=True)
class Measure:
    name: str
    of: Callable[[Run], float | None]
    lower_is_better: bool = False
    is_return: bool = False
    """Whether the task's floor and reference are its scale."""
    bounds: tuple[float, float] | None = None
    """A scale of its own."""
    axis: str = ""
    method: str = ""
    thresholds: dict[str, float] = field(default_factory=dict)
    is_censored: Callable[[Run], bool] = lambda run: False

    def merit(self, run: Run) -> float:
        """Higher is better. A diverged run is below all others, and one with no value is NaN."""
        if run.status == "diverged":
            return -math.inf
        if run.status == "missing" or (value := self.of(run)) is None or math.isnan(value):
            return math.nan
        # Averages of one constant can differ in their last bit, which must not make a winner.
        return float(f"{-value if self.lower_is_better else value:.12g}")

    def merits(self, runs: Iterable[Run]) -> dict[Hashable, float]:
        return {run.seed: self.merit(run) for run in runs}

    def scale(self, runs: Iterable[Run]) -> Scale | None:
        """Of the merits of these runs on one task, if it was declared. One taken from data bounds nothing."""
        if self.bounds:
            low, high = self.bounds
            return Scale(-high, -low, True) if self.lower_is_better else Scale(low, high, True)
        if not self.is_return:
            return None
        runs = list(runs)
        declared = {(run.floor, run.reference) for run in runs}
        if len(declared) > 1 or None in declared.pop():
            return None
        scale = Scale.of(runs)
        return Scale(-scale.reference, -scale.floor, True) if self.lower_is_better else scale


def score_measure(score: Score, metric: Metric | None = None) -> Measure:
    if metric is None:
        return Measure(f"{score} score", lambda run: run.measured(score), is_return=True)
    winner = " (lower wins)" if metric.lower_is_better else "" if metric.is_return else " (higher wins)"
    name = f"{score} {metric.name}{winner}"
    return Measure(name, lambda run: run.measured(score), metric.lower_is_better, metric.is_return)


def on_scale(merits: dict[Hashable, float], scale: Scale, span: float | None = None) -> dict[Hashable, float]:
    """Clipped to the scale, from 0 at its floor, in units of `span`, which is its own by default."""
    return {
        seed: merit
        if math.isnan(merit)
        else (min(max(merit, scale.floor), scale.reference) - scale.floor) / (span or scale.span)
        for seed, merit in merits.items()
    }
