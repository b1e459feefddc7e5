"""Does the surrogate's gain track the true gain, at some multiple of Δ along the update?"""

from collections.abc import Hashable, Sequence

import numpy as np

from trpo_lab.analysis.intervals import Sample, mean_of, restrict
from trpo_lab.analysis.results import Run
from trpo_lab.analysis.studies.declaration import Tracks
from trpo_lab.analysis.studies.evidence import Evidence
from trpo_lab.analysis.verdicts import (
    TOO_FEW_SEEDS,
    Outcome,
    Verdict,
    account_for_runs,
    pooled_and_each,
    untestable,
    verdict_on,
)
from trpo_lab.analysis.wording import in_sentence, number

GAINS = ("true", "exact", "sampled")
METHOD = (
    "Along each accepted update, the probe finds the point at a multiple of Δ and computes there the true "
    "gain in discounted return (a linear solve) and the gain that the surrogate predicts, both exactly and "
    "from the batch. A run's gain is the mean over its updates. The ratio is of the means over seeds, with "
    "a delta-method interval."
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
        scale = mean_of({env: theirs}, paired=True).interval()
        if not scale.estimate or (scale.low is not None and scale.low <= 0 <= (scale.high or 0)):
            continue
        ratio = mean_of({env: true[env]}, paired=True).estimate / scale.estimate
        sample[env] = {
            seed: ratio + (true[env][seed] - ratio * theirs[seed]) / scale.estimate for seed in theirs
        }
    return sample


def judge_tracks(evidence: Evidence, claim: Tracks) -> Verdict:
    arm, (bottom, top), place = evidence.main_arm(claim.arm), claim.band, f"{claim.at:g}Δ"
    predicted = gains(evidence, arm, claim.surrogate, claim.at)
    if not predicted:
        return untestable(f"No update of {arm} could be followed to a distance of {place}.")
    sample = ratios(gains(evidence, arm, "true", claim.at), predicted)
    if not sample:
        sentence = f"At {place} the predicted gain of {arm} cannot be told from 0, so it gives no ratio."
        return Verdict(verdict="inconclusive", sentence=sentence)

    def judge(envs: Sequence[str]) -> Verdict:
        ratio = mean_of(restrict(sample, envs), paired=True)
        interval, band = ratio.interval(), f"the band from {number(bottom)} to {number(top)}"
        outcome: Outcome = "inconclusive"
        if interval.low is None or interval.high is None:
            reading = f"but {TOO_FEW_SEEDS}"
        elif (
            (inside := bottom < interval.low and interval.high < top)
            or interval.high < bottom
            or interval.low > top
        ):
            side = "inside" if inside else "outside"
            outcome, reading = "supported" if side == claim.expect else "refuted", f"which lies {side} {band}"
        else:
            reading = f"which crosses an edge of {band}"
        subject = f"For {arm} at {place}, the true gain over the {claim.surrogate} surrogate's"
        needed = ratio.seeds_to_resolve(min(abs(ratio.estimate - edge) for edge in claim.band))
        return verdict_on(interval, outcome, f"{subject} is {in_sentence(interval)}, {reading}", needed)

    verdict = pooled_and_each(judge, list(sample), {arm: sample})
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
    return account_for_runs(verdict, evidence.results, [arm])
