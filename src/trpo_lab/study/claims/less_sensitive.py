"""The claim that A's score moves less over its grid than B's does over its own, on every task."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from trpo_lab.stats.bets import Bet, Smallest
from trpo_lab.stats.decisions import DECLARED
from trpo_lab.stats.grids import GapLead
from trpo_lab.study.claims.grids import GridScores, judge_grids, unit_of, unread
from trpo_lab.study.declaration import MAX_COMPARED_POINTS, LessSensitive
from trpo_lab.study.evidence import Evidence
from trpo_lab.verdicts.measure import Measure
from trpo_lab.verdicts.verdict import (
    Verdict,
    judge_lead,
    needing,
    same_runs_verdict,
    untestable,
    with_parts,
)
from trpo_lab.wording import counted, number

METHOD = (
    "“Less sensitive” compares the arms' gaps from their best setting to their worst, task by task. It takes "
    "every task to support it, and one can refute it."
)

type Grids = tuple[GridScores, GridScores]


def judge_less_sensitive(evidence: Evidence, claim: LessSensitive) -> Verdict:
    methods, results = (claim.a, claim.b), evidence.results
    if objection := unread(evidence, *methods):
        return objection
    if not all(map(evidence.is_centred, methods)):
        return untestable("Listed values are not equally wide grids around each method's own best.")
    if evidence.study.sensitivity.points > MAX_COMPARED_POINTS:
        return untestable(f"Grids of over {MAX_COMPARED_POINTS} points have too many pairs to compare.")
    keys = {evidence.study.arms[method].varied[0] for method in methods}
    if len(keys) == 1 and results.same_runs(*map(evidence.main_arm, methods)):
        return same_runs_verdict(*methods)
    grids = {method: list(evidence.grids[method].values()) for method in methods}

    def judge(envs: Sequence[str], measure: Measure) -> Verdict:
        tasks: dict[str, Grids] = {
            env: (
                GridScores.of(results, grids[claim.a], env, measure),
                GridScores.of(results, grids[claim.b], env, measure),
            )
            for env in envs
        }
        bets = {env: GapLead.of(a.scores, b.scores, np.ones(a.seeds)) for env, (a, b) in tasks.items()}
        leads = {env: theirs.gap() - ours.gap() for env, (ours, theirs) in tasks.items()}

        def verdict_on(bet: Bet, env: str, opening: str = "") -> Verdict:
            ours, theirs = tasks[env]
            subject = (
                f"{opening}From its best setting to its worst, {claim.a} loses {number(ours.gap())} of "
                f"{unit_of(measure)} and {claim.b} {number(theirs.gap())}; the lead of {claim.a}"
            )
            verdict = judge_lead(bet, leads[env], ours.seeds, subject, claim.margin, DECLARED)
            return replace(verdict, by="mean", seeds=ours.counts(env) | theirs.counts(env))

        each = {env: verdict_on(bets[env], env) for env in envs}
        worst = min(leads, key=leads.__getitem__)
        whole = each[worst]
        if len(envs) > 1:
            opening = f"The worst case of {counted(len(envs), 'environment')} is {worst}. "
            whole = verdict_on(Smallest(list(bets.values())), worst, opening)
        whole = whole.qualified(*_one_cell(whole, worst, tasks[worst], claim.margin))
        arms = [*grids[claim.a], *grids[claim.b]]
        unsettled = {env: arms for env in envs if each[env].verdict != "supported"}
        return needing(with_parts(whole, each), unsettled)

    return judge_grids(evidence, claim, grids, judge)


def _one_cell(verdict: Verdict, env: str, grids: Grids, margin: float) -> list[str]:
    """Whether one setting of the more sensitive arm makes all of a lead that matters."""
    steady, sensitive = sorted(grids, key=GridScores.gap)
    odd = min(sensitive.widest_pair(), key=sensitive.gap)
    rest = sensitive.gap(without=odd)
    if not verdict.is_decided or not rest < steady.gap() + margin <= sensitive.gap():
        return []
    return [f"This rests on one cell: without {sensitive.arms[odd]} on {env}, its arm loses {number(rest)}."]
