"""What a claim can compare: a score, a measure of the learning curve, or any logged metric."""

from collections.abc import Sequence

import numpy as np

from trpo_lab.errors import nearest
from trpo_lab.results import curves
from trpo_lab.results.runs import Results, Run, Scale
from trpo_lab.stats.intervals import mean_of
from trpo_lab.study.declaration import RETURNS, Beats, OnMetric
from trpo_lab.study.evidence import Evidence
from trpo_lab.verdicts.learning_curves import PASSES, instability, settled
from trpo_lab.verdicts.measure import Measure, score_measure
from trpo_lab.verdicts.verdict import Verdict, untestable

THRESHOLD_WINDOWS = 50


def measure_of(evidence: Evidence, claim: OnMetric) -> Measure:
    match claim:
        case OnMetric(metric="final"):
            return score_measure("final")
        case OnMetric(metric="mean"):
            return score_measure("mean")
        case OnMetric(metric="swing" | "drawdown"):
            return instability(claim.metric)
        case Beats(metric="steps"):
            return steps_to_level_of(evidence.results, evidence.main_arm(claim.b))
        case OnMetric(metric="passes"):
            return PASSES
    return logged(evidence, claim)


def logged(evidence: Evidence, claim: OnMetric) -> Measure:
    score = claim.score or "final"

    def of(run: Run) -> float | None:
        if claim.metric not in run.metrics or not (curve := evidence.history(run, claim.metric)):
            return None
        return curve.level() if score == "final" else curve.mean_over(run.budget or curve.steps[-1])

    return Measure(
        f"{score} {claim.metric}",
        of,
        lower_is_better=claim.better == "lower",
        is_return=claim.metric in RETURNS,
        bounds=claim.bounds,
        axis=claim.metric,
        method="A logged metric's final value is its mean over the last tenth of its steps. Its mean "
        "value is taken over the budget, each point weighted by the steps that led to it.",
    )


def never_logged(results: Results, claim: OnMetric, arms: Sequence[str]) -> Verdict | None:
    for arm in arms if claim.is_logged else ():
        names = {name for run in results.runs_of(arm) if run.status == "finished" for name in run.metrics}
        if names and claim.metric not in names:
            return untestable(
                f"No run of {arm} logged {claim.metric}. {nearest(claim.metric, sorted(names))}"
            )
    return None


def budget_windows(results: Results, count: int) -> dict[str, np.ndarray]:
    """The same windows for all arms, so that one that logs more often does not look noisier."""
    budgets: dict[str, float] = {}
    for run in results.runs:
        budgets[run.env] = max(run.budget or 0, budgets.get(run.env, 0))
    return {env: curves.window_ends(budget, count) for env, budget in budgets.items()}


def steps_to_level_of(results: Results, arm: str) -> Measure:
    def level(run: Run) -> float | None:
        if run.status == "diverged":
            return Scale.of(results.arms[arm][run.env]).floor
        return run.curve.level() if run.curve else None

    levels = results.sample(arm, level)
    thresholds = {env: mean_of({env: by_seed}) for env, by_seed in levels.items()}

    def reached(run: Run) -> float | None:
        if run.status == "diverged" or run.env not in thresholds:
            return None
        ends = curves.window_ends(run.budget or 0, THRESHOLD_WINDOWS)
        return curves.steps_to_reach(settled(run), thresholds[run.env], ends)

    def of(run: Run) -> float | None:
        if run.env not in thresholds or not run.budget:
            return None
        return 1.0 if (steps := reached(run)) is None else steps / run.budget

    method = (
        "An arm's level is its mean training return over the last tenth of its runs. A run reaches it at "
        f"the end of the first of {THRESHOLD_WINDOWS} equal windows whose mean does. A run that never does, "
        "or diverges, is censored and counts as the whole budget."
    )
    return Measure(
        f"share of the budget spent to reach the level of {arm}",
        of,
        lower_is_better=True,
        axis="share of the budget",
        method=method,
        thresholds=thresholds,
        is_censored=lambda run: reached(run) is None,
    )
