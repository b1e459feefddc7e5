"""The claim that an arm's score stays within a margin over a grid, on every task."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from trpo_lab.stats.bets import Bet, Largest
from trpo_lab.stats.decisions import DECLARED, interval_of
from trpo_lab.stats.grids import Gap
from trpo_lab.stats.intervals import Interval
from trpo_lab.study.claims.grids import GridScores, judge_grids, unit_of, unread
from trpo_lab.study.claims.widths import Widths, shown_close
from trpo_lab.study.declaration import Insensitive
from trpo_lab.study.evidence import Evidence
from trpo_lab.verdicts.measure import Measure
from trpo_lab.verdicts.verdict import Outcome, Trial, Verdict, needing, with_parts
from trpo_lab.wording import counted, listed, number

METHOD = (
    "“Insensitive” is judged task by task. It is supported when, on every task, every pair of settings is "
    "shown to differ by less than the margin, and refuted when the mean evidence over tasks and pairs puts "
    "some pair over it. The estimate is the plain gap from best to worst, which noise inflates. “Decades "
    "shown” is the widest range around the best setting whose gaps are all shown to be within the margin; "
    "“decades seen” goes by the estimates alone. A setting is “shown to be lost” when another is shown to "
    "be ahead of it by the margin."
)


def judge_insensitive(evidence: Evidence, claim: Insensitive) -> Verdict:
    if objection := unread(evidence, claim.arm):
        return objection
    grid = {
        point: arm
        for point, arm in sorted(evidence.grids[claim.arm].items())
        if claim.decades is None or abs(math.log10(point)) <= claim.decades + 1e-9
    }
    points, arms = list(grid), list(grid.values())
    keys = evidence.study.arms[claim.arm].varied
    if is_line := len(keys) == 1:
        labels = [f"{'×' if evidence.is_centred(claim.arm) else ''}{point:.3g}" for point in points]
        span = f"{len(grid)} values of {keys[0]}, from {labels[0]} to {labels[-1]}"
    else:
        labels = [arm.removeprefix(f"{claim.arm} ") for arm in arms]
        span = f"{len(grid)} combinations of {listed(keys)}"

    def judge(envs: Sequence[str], measure: Measure) -> Verdict:
        tasks = {env: GridScores.of(evidence.results, arms, env, measure) for env in envs}
        bets = {env: Gap.of(task.scores, task.planned) for env, task in tasks.items()}
        close = {env: shown_close(bet, len(arms), claim.margin) for env, bet in bets.items()}
        widths = {env: Widths.of(points, tasks[env], bets[env], claim.margin) for env in envs if is_line}
        details = {env: width.details() for env, width in widths.items()}

        def verdict_on(bet: Bet, env: str, place: str = "") -> Verdict:
            task, (best, worst) = tasks[env], tasks[env].widest_pair()
            ends = f" (best at {labels[best]}, worst at {labels[worst]})" if task.gap() else ""
            subject = f"Over {span}, the largest gap in the {unit_of(measure)} of {claim.arm}{place}{ends}"
            return _judge_gap(bet, task.gap(), task.seeds, subject, claim.margin)

        each = {
            env: replace(verdict_on(bets[env], env), seeds=task.counts(env), details=details.get(env, {}))
            for env, task in tasks.items()
        }
        widest = max(tasks, key=lambda env: tasks[env].gap())
        whole = each[widest]
        if len(envs) > 1:
            place = f" on any of {counted(len(envs), 'environment')}, seen on {widest}"
            whole = verdict_on(Largest(list(bets.values())), widest, place)
        if whole.verdict == "refuted":
            whole = whole.qualified(*_one_cell(tasks, claim.margin))
        unsettled = {env: [arms[i] for i in np.flatnonzero(~close[env].all(axis=1))] for env in envs}
        whole = needing(with_parts(whole, each), unsettled).noting(
            *(
                f"On {env}, by the estimates, {claim.arm} stays within the margin of its best, at "
                f"{labels[width.best]}, for {width.sentence()}."
                for env, width in widths.items()
                if width.has_decades
            )
        )
        if claim.until == "widths" and whole.is_decided:
            edges = {env: [arms[at] for at in width.unsettled()] for env, width in widths.items()}
            return replace(whole, unsettled={env: names for env, names in edges.items() if names})
        return whole

    return judge_grids(evidence, claim, {claim.arm: arms}, judge)


def _judge_gap(bet: Bet, gap: float, seeds: int, subject: str, margin: float) -> Verdict:
    trial = Trial(
        lambda times: float(bet.below(margin, times)),
        lambda times: float(bet.above(margin, times)),
        DECLARED,
        seeds,
    )
    limit = f"the margin of {number(margin)}"
    readings: dict[str, tuple[Outcome, str]] = {
        "supported": ("equivalent", f"so every pair is within {limit}"),
        "refuted": ("behind", f"so at least one pair is beyond {limit}"),
        "inconclusive": ("open", f"which could be either side of {limit}"),
    }
    low, high = interval_of(bet, DECLARED, [0, margin])
    outcome, reading = readings[trial.ruling]
    verdict = trial.verdict(Interval(gap, max(low, 0.0), high), outcome, subject, reading)
    return replace(verdict, by="mean", margin=margin)


def _one_cell(tasks: dict[str, GridScores], margin: float) -> list[str]:
    beyond = [env for env, task in tasks.items() if task.gap() >= margin]
    if len(beyond) != 1 or len((task := tasks[beyond[0]]).arms) < 3:
        return []
    odd = min(task.widest_pair(), key=task.gap)
    if task.gap(without=odd) >= margin:
        return []
    rest = max(task.gap(without=odd), *(other.gap() for other in tasks.values() if other is not task), 0)
    return [
        f"This rests on one cell: without {task.arms[odd]} on {beyond[0]}, the largest gap seen is "
        f"{number(rest)}."
    ]
