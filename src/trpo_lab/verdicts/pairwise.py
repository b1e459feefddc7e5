"""Verdicts on the scores of two arms, and on all the pairs of a sweep."""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import combinations

from trpo_lab.results.runs import Results, Score
from trpo_lab.stats.intervals import mean_of
from trpo_lab.verdicts.duel import Duel
from trpo_lab.verdicts.measure import score_measure
from trpo_lab.verdicts.verdict import By, Verdict, all_together

MOST_ARMS_IN_ALL_PAIRS = 8


def judge_scores(
    results: Results, a: str, b: str, score: Score, margin: float | None = None, by: By | None = None
) -> Verdict:
    """Does `a` beat `b`? Nobody declared that beforehand, so the test is two-sided."""
    return replace(
        Duel(results, a, b, score_measure(score, results.metric), by, margin).judge(), name=f"{a} beats {b}"
    )


def count_pairs(results: Results, arms: Iterable[str]) -> int:
    """Arms that are the same runs are one arm as far as false alarms go."""
    distinct = {frozenset(run.identity or arm for run in results.runs_of(arm)) for arm in arms}
    return max(math.comb(len(distinct), 2), 1)


def judge_all_pairs(results: Results, score: Score, margin: float | None = None) -> tuple[list[Verdict], str]:
    """A verdict for each pair, leader first, and a sentence on what it takes to hold with all the others."""
    samples = {arm: sample for arm in results.arms if (sample := results.scores(arm, score))}
    questions = count_pairs(results, samples)
    ranked = sorted(
        samples,
        key=lambda arm: (
            mean_of(samples[arm]) * (1 if results.metric and results.metric.lower_is_better else -1)
        ),
    )
    method = f"A verdict holds together with the others if it stands a correction for {questions:,} pairs."
    if len(ranked) <= MOST_ARMS_IN_ALL_PAIRS:
        pairs = list(combinations(ranked, 2))
    else:
        pairs = [(ranked[0], arm) for arm in ranked[1:]]
        method += " Only the pairs with the arm of the best mean are shown."
    verdicts = []
    for a, b in pairs:
        duel = Duel(results, a, b, score_measure(score, results.metric))
        if envs := duel.environments:
            # By the environments that both have, which need not be those of their overall means.
            is_behind = (duel.lead(duel.question(envs), envs).estimate or 0) < 0
            verdicts.append(judge_scores(results, *((b, a) if is_behind else (a, b)), score, margin))
    return all_together(verdicts, questions), method if verdicts and questions > 1 else ""
