"""A learning curve, and the measures of one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

TAIL = 0.1
WORST_DRAWDOWNS = 0.05


@dataclass(frozen=True, eq=False)
class Curve:
    """Finite values at rising steps."""

    steps: np.ndarray
    values: np.ndarray
    _means: dict[float, float] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, steps: Sequence[float] | np.ndarray, values: Sequence[float] | np.ndarray) -> Curve:
        at, heights = np.asarray(steps, dtype=float), np.asarray(values, dtype=float)
        order = np.argsort(at, kind="stable")
        order = order[np.isfinite(heights[order])]
        return cls(at[order], heights[order])

    def __len__(self) -> int:
        return len(self.steps)

    def level(self) -> float:
        """The mean over the last tenth of the steps that the curve spans."""
        return self._level

    @cached_property
    def _level(self) -> float:
        first, last = self.steps[0], self.steps[-1]
        in_tail = (self.steps > last - TAIL * (last - first)) | (self.steps == last)
        return float(self.values[in_tail].mean())

    def mean_over(self, budget: float) -> float:
        """The mean over `budget` steps, each point weighted by the steps that led up to it.

        A plain mean would overweight short episodes where an iteration is one episode. A run that
        stopped early keeps its policy, so it counts at its last level for the steps that are left.
        """
        if budget not in self._means:  # a report asks once for each comparison
            weights = np.append(np.diff(self.steps, prepend=0), max(budget - self.steps[-1], 0))
            self._means[budget] = float(np.average(np.append(self.values, self.level()), weights=weights))
        return self._means[budget]

    def windows(self, ends: np.ndarray) -> np.ndarray:
        """The mean within each window `(ends[i-1], ends[i]]`, or NaN. The last takes any later points."""
        window = np.minimum(np.searchsorted(ends, self.steps), len(ends) - 1)
        counts = np.bincount(window, minlength=len(ends))
        sums = np.bincount(window, self.values, minlength=len(ends))
        return np.asarray(np.divide(sums, counts, out=np.full(len(ends), np.nan), where=counts > 0))

    def on_grid(self, ends: np.ndarray) -> np.ndarray:
        """Window means with inner gaps bridged. NaN before the first point and after the last."""
        means = self.windows(ends)
        known = ~np.isnan(means)
        if not known.any():
            return means
        return np.asarray(np.interp(ends, ends[known], means[known], left=np.nan, right=np.nan))


def window_ends(last_step: float, count: int) -> np.ndarray:
    return last_step * np.arange(1, count + 1) / count


def iqr(values: np.ndarray) -> float:
    low, high = np.quantile(values, [0.25, 0.75])
    return float(high - low)


def swing(values: np.ndarray) -> float:
    """The IQR of the curve's changes, over its range (Chan et al. 2020)."""
    return iqr(np.diff(values)) / float(np.ptp(values))


def drawdown(values: np.ndarray) -> float:
    """The mean of the worst 5% of falls from the running best, over the range (Chan et al. 2020)."""
    falls = np.sort(np.maximum.accumulate(values) - values)
    worst = int(np.ceil(WORST_DRAWDOWNS * len(falls)))
    return float(falls[-worst:].mean() / np.ptp(values))


def seed_spread(grid: np.ndarray) -> float | None:
    """The IQR across seeds of `[run, window]`, averaged over complete windows, over the median range."""
    complete = grid[:, ~np.isnan(grid).any(axis=0)]
    if len(grid) < 2 or not complete.size or not (extent := np.median(np.ptp(complete, axis=1))):
        return None
    return float(np.mean([iqr(window) for window in complete.T]) / extent)


def steps_to_reach(curve: Curve, threshold: float, ends: np.ndarray) -> float | None:
    """The end of the first window whose mean reaches the threshold; None if the run is censored."""
    # The tolerance lets a window of 500s reach a threshold that was averaged from 500s.
    reached = curve.windows(ends) >= threshold - 1e-9 * abs(threshold)
    return float(ends[reached][0]) if reached.any() else None
