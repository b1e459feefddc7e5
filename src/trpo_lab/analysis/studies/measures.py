"""What a claim can compare besides scores. For each of these, lower is better."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from trpo_lab.analysis import curves
from trpo_lab.analysis.curves import Curve
from trpo_lab.analysis.intervals import mean_of
from trpo_lab.analysis.results import Results, Run

STABILITY_WINDOWS = 25
FEWEST_WINDOWS = 5
WORST_INSTABILITY = 1.0
THRESHOLD_WINDOWS = 50
LONGEST_FIRST_EPISODE = 1000
SETTLING = (
    "With several copies of an environment, the first points hold only the shortest episodes. For learning, "
    "stability and reaching a level, such a curve starts at its lowest point in the first "
    f"{LONGEST_FIRST_EPISODE:,} steps of each copy."
)


@dataclass(frozen=True)
class Measure:
    name: str
    axis: str
    of: Callable[[Run], float | None]
    method: str
    thresholds: dict[str, float] = field(default_factory=dict)
    is_censored: Callable[[Run], bool] = lambda run: False


def settled(run: Run) -> Curve:
    """The run's curve, less the points that only its shortest first episodes made.

    With several copies of the environment, the short episodes end first. Where short is good, as on
    Acrobot, the curve opens too high and drops once the long ones come in. That is neither an early
    success nor a fall of the policy's.
    """
    curve, copies = run.curve, run.settings.get("rollout.envs", 1)
    opening = curve.values[curve.steps <= min(copies * LONGEST_FIRST_EPISODE, (run.budget or 0) / 2)]
    start = int(opening.argmin()) if copies > 1 and len(opening) else 0
    return Curve(curve.steps[start:], curve.values[start:])


def budget_windows(results: Results, count: int) -> dict[str, np.ndarray]:
    """The same windows for all arms, so that one that logs more often does not look noisier."""
    budgets: dict[str, float] = {}
    for run in results.runs:
        budgets[run.env] = max(run.budget or 0, budgets.get(run.env, 0))
    return {env: curves.window_ends(budget, count) for env, budget in budgets.items()}


def instability(results: Results, name: str) -> Measure:
    statistic = {"swing": curves.swing, "drawdown": curves.drawdown}[name]
    ends = budget_windows(results, STABILITY_WINDOWS)

    def of(run: Run) -> float | None:
        if run.status == "diverged":
            return WORST_INSTABILITY
        means = settled(run).windows(ends[run.env])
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
    return Measure(name, "share of the curve's range", of, method)


def steps_to_level_of(results: Results, arm: str) -> Measure:
    def level(run: Run) -> float | None:
        if run.status == "diverged":
            return results.scales[run.env].floor
        return run.curve.level() if run.curve else None

    levels = results.sample(arm, level)
    thresholds = {env: mean_of({env: by_seed}, results.paired).estimate for env, by_seed in levels.items()}
    ends = budget_windows(results, THRESHOLD_WINDOWS)

    def reached(run: Run) -> float | None:
        if run.status == "diverged":
            return None
        return curves.steps_to_reach(settled(run), thresholds[run.env], ends[run.env])

    def of(run: Run) -> float | None:
        if run.env not in thresholds:
            return None
        return 1.0 if (steps := reached(run)) is None else steps / ends[run.env][-1]

    method = (
        "An arm's level is its mean training return over the last tenth of its runs. A run reaches it at "
        f"the end of the first of {THRESHOLD_WINDOWS} equal windows whose mean does. A run that never does, "
        "or diverges, is censored and counts as the whole budget (a restricted mean)."
    )
    return Measure(
        f"share of the budget spent to reach the level of {arm}",
        "share of the budget",
        of,
        method,
        thresholds,
        lambda run: reached(run) is None,
    )


PASSES = Measure(
    "number of network passes an update",
    "passes",
    lambda run: run.metrics.get("total/passes_per_update"),
    "Cost is counted in passes of the policy network over the batch, since the runs of a population share "
    "a clock.",
)
