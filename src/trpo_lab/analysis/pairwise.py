"""Verdicts on the scores of two arms, and on all the pairs of a sweep."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from trpo_lab.analysis.aggregates import probability_of_improvement
from trpo_lab.analysis.intervals import Sample, difference, mean_of, restrict, shared_environments
from trpo_lab.analysis.results import Results, Score
from trpo_lab.analysis.verdicts import (
    Verdict,
    account_for_runs,
    judge_lead,
    pooled_and_each,
    same_runs_verdict,
)

MOST_ARMS_IN_ALL_PAIRS = 8


def judge_scores(
    results: Results, a: str, b: str, score: Score, margin: float | None = None, comparisons: int = 1
) -> Verdict:
    """Does `a` beat `b`?"""
    name = f"{a} beats {b}"
    if results.same_runs(a, b):
        return replace(same_runs_verdict(a, b), name=name)
    samples = {arm: results.scores(arm, score) for arm in (a, b)}

    def judge(envs: Sequence[str]) -> Verdict:
        ours, theirs = restrict(samples[a], envs), restrict(samples[b], envs)
        verdict = judge_lead(
            difference(ours, theirs, results.paired),
            f"The lead of {a} over {b} in {results.unit(score)}",
            results.default_margin(envs[0]) if margin is None else margin,
            comparisons,
        )
        return replace(
            verdict, details={"probability_of_improvement": probability_of_improvement(ours, theirs)}
        )

    verdict = pooled_and_each(judge, shared_environments(*samples.values()), samples)
    return replace(account_for_runs(verdict, results, [a, b]), name=name)


def judge_all_pairs(results: Results, score: Score, margin: float | None = None) -> tuple[list[Verdict], str]:
    """A verdict for each pair, leader first, and a sentence on how they were corrected together."""
    samples = {arm: sample for arm in results.arms if (sample := results.scores(arm, score))}
    # Arms that are the same runs are one arm as far as false alarms go.
    distinct = {frozenset(run.identity or arm for run in results.runs_of(arm)) for arm in samples}
    comparisons = max(math.comb(len(distinct), 2), 1)
    ranked = sorted(samples, key=lambda arm: -mean_of(samples[arm], results.paired).estimate)
    method = f"The intervals of the verdicts are corrected together for {comparisons:,} pairs (Bonferroni)."
    if len(ranked) <= MOST_ARMS_IN_ALL_PAIRS:
        pairs = list(combinations(ranked, 2))
    else:
        pairs = [(ranked[0], arm) for arm in ranked[1:]]
        method += " Only the pairs with the arm of the highest mean are shown."
    verdicts = [
        judge_scores(results, *_leader_first(a, b, samples), score, margin, comparisons)
        for a, b in pairs
        if shared_environments(samples[a], samples[b])
    ]
    return verdicts, method if verdicts and comparisons > 1 else ""


def _leader_first(a: str, b: str, samples: dict[str, Sample]) -> tuple[str, str]:
    """By the environments that both have, which need not be those of their overall means."""
    envs = shared_environments(samples[a], samples[b])
    lead = difference(restrict(samples[a], envs), restrict(samples[b], envs), paired=False)
    return (a, b) if lead.estimate >= 0 else (b, a)
