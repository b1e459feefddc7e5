"""What a run's training says beyond its scores: how much it learned, how steadily, and at what cost."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from trpo_lab.results import curves
from trpo_lab.results.curves import Curve
from trpo_lab.results.runs import Results, Run
from trpo_lab.verdicts.measure import Measure

LEAST_GAIN = 0.2
STABILITY_WINDOWS = 25
FEWEST_WINDOWS = 5
WORST_INSTABILITY = 1.0
LONGEST_FIRST_EPISODE = 1000
SETTLING = (
    "With several copies of an environment, the first points hold only the shortest episodes. For learning, "
    "stability and reaching a level, such a curve starts at its lowest point in the first "
    f"{LONGEST_FIRST_EPISODE:,} steps of each copy."
)


def settled(run: Run) -> Curve:
    """The run's curve, less the points that only its shortest first episodes made.

    With several copies of the environment, the short episodes end first. Where short is good, as on
    Acrobot, the curve opens too high and drops once the long ones come in. That is neither an early
    success nor a fall of the policy's.
    """
    curve, copies = run.curve, int(str(run.settings.get("rollout.envs", 1)))
    opening = curve.values[curve.steps <= min(copies * LONGEST_FIRST_EPISODE, (run.budget or 0) / 2)]
    start = int(opening.argmin()) if copies > 1 and len(opening) else 0
    return Curve(curve.steps[start:], curve.values[start:])


def gain(run: Run) -> float:
    if run.status == "diverged" or not run.curve:
        return 0.0
    return float(run.curve.level() - settled(run).values[0])


def best_gain(results: Results, arms: Sequence[str], env: str) -> float | None:
    """None if no run has a result: that is no reason to leave an environment out."""
    cells = [[gain(run) for run in results.arms[arm][env] if run.status != "missing"] for arm in arms]
    return max((fmean(gains) for gains in cells if gains), default=None)


def instability(name: str) -> Measure:
    statistic = {"swing": curves.swing, "drawdown": curves.drawdown}[name]

    def of(run: Run) -> float | None:
        if run.status == "diverged":
            return WORST_INSTABILITY
        if not run.curve:
            return None
        means = settled(run).windows(curves.window_ends(run.budget or run.curve.steps[-1], STABILITY_WINDOWS))
        means = means[~np.isnan(means)]
        # Averages of one constant can differ in their last bit, which is no range to divide by.
        moves = len(means) >= FEWEST_WINDOWS and not np.allclose(means, means[0], rtol=1e-9, atol=0)
        return statistic(means) if moves else None

    method = (
        f"Stability (Chan et al. 2020) is measured on the means of {STABILITY_WINDOWS} equal windows of the "
        "budget, as a share of the curve's range. Swing is the IQR of the changes; drawdown is the mean of "
        f"the worst 5% of falls from the running best. A diverged run counts as {WORST_INSTABILITY:g}. A "
        f"flat curve, or one of fewer than {FEWEST_WINDOWS} windows, has neither."
    )
    return Measure(name, of, lower_is_better=True, axis="share of the curve's range", method=method)


PASSES = Measure(
    "number of network passes an update",
    lambda run: run.metrics.get("total/passes_per_update"),
    lower_is_better=True,
    axis="passes",
    method="Cost is counted in passes of the policy network over the batch, since the runs of a population "
    "share a clock.",
)
