"""Does the surrogate's gain track the true gain, at some multiple of Δ along the update?"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from trpo_lab.results.runs import Run
from trpo_lab.stats.decisions import EITHER_WAY
from trpo_lab.stats.intervals import Interval, Sample, mean_interval, mean_of
from trpo_lab.stats.medians import Median
from trpo_lab.study.declaration import Tracks
from trpo_lab.study.evidence import Evidence
from trpo_lab.verdicts.caveats import account_for_runs
from trpo_lab.verdicts.measure import Measure
from trpo_lab.verdicts.verdict import Outcome, Trial, Verdict, needing, on_average, untestable
from trpo_lab.wording import number

GAINS = ("true", "exact", "sampled")
METHOD = (
    "Along each accepted update, the probe finds the point at a multiple of Δ and computes there the true "
    "gain in discounted return (a linear solve) and the gain that the surrogate predicts, both exactly and "
    "from the batch. A run's gain is the mean over its updates. A ratio has no bounds, so a verdict is on "
    "the median of the runs' ratios. The table and the figure describe the ratio of the means over seeds."
)


def _series(evidence: Evidence, run: Run, multiple: float) -> dict[str, np.ndarray]:
    """The three gains, at the updates that have all of them."""
    names = {gain: f"trust/{gain}/x{multiple:g}" for gain in GAINS}
    if not all(name in run.metrics for name in names.values()):
        return {gain: np.empty(0) for gain in GAINS}
    curves = {gain: evidence.history(run, name) for gain, name in names.items()}
    shared = list(set.intersection(*(set(curve.steps) for curve in curves.values())))
    return {gain: curve.values[np.isin(curve.steps, shared)] for gain, curve in curves.items()}


def gains(evidence: Evidence, arm: str, gain: str, multiple: float) -> Sample:
    def mean(run: Run) -> float | None:
        values = _series(evidence, run, multiple)[gain]
        return float(values.mean()) if len(values) else None

    return evidence.results.sample(arm, mean)


def ratios(true: Sample, predicted: Sample) -> Sample:
    """Pseudo-values whose mean is mean(true) / mean(predicted), and whose spread is that ratio's.

    A ratio for each seed would blow up wherever one seed's prediction is near 0. An environment is left
    out if its mean prediction cannot be told from 0.
    """
    sample: dict[str, dict[Hashable, float]] = {}
    for env, theirs in predicted.items():
        scale = mean_interval({env: theirs}, paired=True)
        if not scale.estimate or (scale.low is not None and scale.low <= 0 <= (scale.high or 0)):
            continue
        ratio = mean_of({env: true[env]}) / scale.estimate
        sample[env] = {
            seed: ratio + (true[env][seed] - ratio * theirs[seed]) / scale.estimate for seed in theirs
        }
    return sample


def ratio_at(evidence: Evidence, claim: Tracks) -> Measure:
    def ratio(run: Run) -> float | None:
        series = _series(evidence, run, claim.at)
        predicted = series[claim.surrogate].sum()
        return float(series["true"].sum() / predicted) if predicted else None

    return Measure(f"ratio at {claim.at:g}Δ", ratio)


def judge_tracks(evidence: Evidence, claim: Tracks) -> Verdict:
    results, arm, place = evidence.results, evidence.main_arm(claim.arm), f"{claim.at:g}Δ"
    measure = ratio_at(evidence, claim)
    if not (measured := results.sample(arm, measure.of)):
        return untestable(f"No update of {arm} could be followed to a distance of {place}.")
    tasks = {
        env: {run.seed: measured.get(env, {}).get(run.seed, math.nan) for run in runs}
        for env, runs in results.arms[arm].items()
    }
    subject = f"For {arm} at {place}, the median run's true gain over the {claim.surrogate} surrogate's"

    def judge(envs: Sequence[str]) -> Verdict:
        verdict = _judge_band(Median([tasks[env] for env in envs], results.own_streams), claim, subject)
        return replace(verdict, by="rank", seeds={arm: {env: len(measured.get(env, {})) for env in envs}})

    verdict = on_average(judge(list(tasks)), {env: judge([env]) for env in tasks})
    verdict = needing(verdict, dict.fromkeys(tasks, (arm,)))
    if (verdict.verdict, claim.expect) == ("supported", "outside") and claim.at > 1:
        at_edge = judge_tracks(evidence, claim.model_copy(update={"at": 1}))
        if at_edge.verdict == "supported":
            fact = f"At Δ the ratio, {number(at_edge.estimate)}, is outside the band already"
            verdict = verdict.noting(f"{fact}, so this does not show that distance is the cause.")
    runs = evidence.results.runs_of(arm)
    reached, probed = (
        sum(len(_series(evidence, run, at)["true"]) for run in runs) for at in (claim.at, 0.01)
    )
    if reached < probed:
        verdict = verdict.noting(
            f"Only {reached:,} of {probed:,} probed updates could be followed to {place}."
        )
    return account_for_runs(verdict, results, [arm], measure)


def _judge_band(median: Median, claim: Tracks, subject: str) -> Verdict:
    """Either edge can put the median outside, so the test is two-sided."""
    (bottom, top), needed = claim.band, math.log(EITHER_WAY)

    def inside(times: float) -> float:
        return float(min(median.above(bottom, times), median.below(top, times)))

    def outside(times: float) -> float:
        return float(max(median.below(bottom, times), median.above(top, times)))

    support, refutation = (inside, outside) if claim.expect == "inside" else (outside, inside)
    outcome: Outcome = "open"
    reading = "which crosses an edge of"
    if inside(1) >= needed:
        outcome, reading = "equivalent", "which lies inside"
    elif outside(1) >= needed:
        outcome, reading = "ahead" if median.above(top) >= needed else "behind", "which lies outside"
    known = median.known()
    interval = Interval(float(np.median(known)) if len(known) else None, *(median.interval(needed) or ()))
    if interval.low is None:
        reading = "from too few runs to place it against"
    trial = Trial(support, refutation, EITHER_WAY, min(map(len, median.tasks)))
    band = f"the band from {number(bottom)} to {number(top)}"
    return trial.verdict(interval, outcome, subject, f"{reading} {band}")
