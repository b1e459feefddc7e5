"""The claims "insensitive" and "less sensitive"."""

import math
from collections.abc import Sequence

from trpo_lab.analysis.equivalence import judge_flatness
from trpo_lab.analysis.intervals import Contrast, Sample, contrast, restrict
from trpo_lab.analysis.studies.declaration import Insensitive, LessSensitive
from trpo_lab.analysis.studies.evidence import Evidence
from trpo_lab.analysis.studies.learning import where_learned
from trpo_lab.analysis.verdicts import Verdict, account_for_runs, judge_lead, same_runs_verdict, untestable
from trpo_lab.analysis.wording import listed, number

CENTRE = 1
LESS_SENSITIVE_METHOD = (
    "“Less sensitive” compares the mean loss from an arm's best setting to its others. The best on fresh "
    "seeds overstates a loss and the grid's centre understates it; each end of the interval uses whichever "
    "widens it."
)
METHOD = (
    "“Insensitive” is supported when every pair of settings is shown to differ by less than the margin, "
    "and refuted when a simultaneous (Bonferroni) lower bound puts some pair over it. The estimate is the "
    "plain gap from best to worst, which noise inflates; the verdict rests on the bounds. “Decades shown” "
    "is the widest range around the best setting whose gaps are all bounded within the margin; “decades "
    "seen” goes by the estimates alone."
)


def _unread(evidence: Evidence, *methods: str) -> Verdict | None:
    for method in methods:
        if method not in evidence.grids:
            key = evidence.study.arms[method].vary
            return untestable(f"The arm {method} does not read {key}: every value gives the very same runs.")
    return None


def _notes_on_unread(evidence: Evidence, *methods: str) -> list[str]:
    """A setting can be read on some environments only. The others have no grid."""
    notes = []
    for method in methods:
        varied = evidence.results.arms[evidence.main_arm(method)]
        if fixed := [env for env in evidence.results.scales if env not in varied]:
            key = evidence.study.arms[method].vary
            notes.append(f"Left out, as {method} does not read {key} there: {listed(fixed)}.")
    return notes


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
        return judge_flatness(scores, results.paired, claim.margin, subject, times)

    verdict = where_learned(results, {claim.arm: list(samples)}, samples, judge)
    return account_for_runs(verdict, results, list(samples)).noting(*_notes_on_unread(evidence, claim.arm))


def judge_less_sensitive(evidence: Evidence, claim: LessSensitive) -> Verdict:
    """By the mean loss from an arm's best setting to its others.

    Measured from the best that fresh seeds show, a loss errs high. Measured from the centre, it errs low,
    and flatters an arm that was tuned badly. Each end of the interval takes the errors that widen it.
    """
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

    def loss(method: str, envs: Sequence[str], start: float) -> list[tuple[float, Sample]]:
        others = len(grids[method]) - 1
        return [
            (1 if point == start else -1 / others, restrict(samples[arm], envs))
            for point, arm in grids[method].items()
        ]

    def judge(envs: Sequence[str]) -> Verdict:
        def largest_loss(method: str) -> tuple[float, float]:
            return max(
                (contrast(loss(method, envs, point), results.paired).estimate, point)
                for point in grids[method]
            )

        def lead(our_start: float, their_start: float) -> Contrast:
            saved = [(-weight, sample) for weight, sample in loss(claim.a, envs, our_start)]
            return contrast(loss(claim.b, envs, their_start) + saved, results.paired)

        (ours, our_best), (theirs, their_best) = map(largest_loss, methods)
        subject = (
            f"Away from its best setting, {claim.a} loses on average {number(ours)} of "
            f"{results.unit(claim.metric)} and {claim.b} {number(theirs)}; the lead of {claim.a}"
        )
        bracket = lead(our_best, CENTRE), lead(CENTRE, their_best)
        return judge_lead(lead(our_best, their_best), subject, claim.margin, bracket=bracket)

    must_learn = {method: list(grid.values()) for method, grid in grids.items()}
    verdict = where_learned(results, must_learn, samples, judge)
    return account_for_runs(verdict, results, list(samples)).noting(*_notes_on_unread(evidence, *methods))
