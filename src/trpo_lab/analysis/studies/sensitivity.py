"""The claims "insensitive" and "less sensitive"."""

import math
from collections.abc import Sequence

from trpo_lab.analysis.equivalence import judge_flatness
from trpo_lab.analysis.intervals import Sample, contrast, restrict
from trpo_lab.analysis.studies.declaration import Insensitive, LessSensitive
from trpo_lab.analysis.studies.evidence import Evidence
from trpo_lab.analysis.studies.learning import where_learned
from trpo_lab.analysis.verdicts import Verdict, account_for_runs, judge_lead, same_runs_verdict, untestable
from trpo_lab.analysis.wording import number

METHOD = (
    "“Insensitive” is supported when every pair of settings is shown to differ by less than the margin, "
    "and refuted when a simultaneous (Bonferroni) lower bound puts some pair over it. The estimate is the "
    "plain gap from best to worst, which noise inflates; the verdict rests on the bounds. “Decades shown” "
    "is the widest range whose gaps are all bounded within the margin; “decades seen” goes by the "
    "estimates alone."
)


def _unread(evidence: Evidence, *methods: str) -> Verdict | None:
    for method in methods:
        if method not in evidence.grids:
            key = evidence.study.arms[method].vary
            return untestable(f"The arm {method} does not read {key}: every value gives the very same runs.")
    return None


def judge_insensitive(evidence: Evidence, claim: Insensitive) -> Verdict:
    if unread := _unread(evidence, claim.arm):
        return unread
    results, key = evidence.results, evidence.study.arms[claim.arm].vary
    grid = {
        point: arm
        for point, arm in evidence.grids[claim.arm].items()
        if claim.decades is None or abs(math.log10(point)) <= claim.decades + 1e-9
    }
    samples = {arm: results.scores(arm, claim.metric) for arm in grid.values()}
    times = "×" if evidence.is_centred(claim.arm) else ""
    subject = (
        f"Over {len(grid)} values of {key}, from {times}{min(grid):.3g} to {times}{max(grid):.3g}, the "
        f"largest gap in the {results.unit(claim.metric)} of {claim.arm}"
    )

    def judge(envs: Sequence[str]) -> Verdict:
        scores = {point: restrict(samples[arm], envs) for point, arm in grid.items()}
        return judge_flatness(scores, results.paired, claim.margin, subject)

    verdict = where_learned(results, {claim.arm: list(samples)}, samples, judge)
    return account_for_runs(verdict, results, list(samples))


def judge_less_sensitive(evidence: Evidence, claim: LessSensitive) -> Verdict:
    """By the mean loss from the centre to the other settings: linear, so unlike a gap it has no bias."""
    methods, results = (claim.a, claim.b), evidence.results
    if unread := _unread(evidence, *methods):
        return unread
    if not all(map(evidence.is_centred, methods)):
        return untestable("Listed values are not equally wide grids around each method's own best.")
    if (
        results.same_runs(*map(evidence.main_arm, methods))
        and len({evidence.study.arms[m].vary for m in methods}) == 1
    ):
        return same_runs_verdict(*methods)
    grids = {method: evidence.grids[method] for method in methods}
    samples = {arm: results.scores(arm, claim.metric) for grid in grids.values() for arm in grid.values()}

    def loss(method: str, envs: Sequence[str], sign: int = 1) -> list[tuple[float, Sample]]:
        others = len(grids[method]) - 1
        return [
            (sign * (1 if point == 1 else -1 / others), restrict(samples[arm], envs))
            for point, arm in grids[method].items()
        ]

    def judge(envs: Sequence[str]) -> Verdict:
        ours, theirs = (contrast(loss(method, envs), results.paired).estimate for method in methods)
        subject = (
            f"Away from its grid's centre, {claim.a} loses on average {number(ours)} of "
            f"{results.unit(claim.metric)} and {claim.b} {number(theirs)}; the lead of {claim.a}"
        )
        lead = contrast(loss(claim.b, envs) + loss(claim.a, envs, sign=-1), results.paired)
        return judge_lead(lead, subject, claim.margin)

    must_learn = {method: list(grid.values()) for method, grid in grids.items()}
    return account_for_runs(where_learned(results, must_learn, samples, judge), results, list(samples))
