"""A study's claim that A beats B: on any metric, on average or on some environments."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from trpo_lab.analysis.intervals import difference, mean_of, restrict, shared_environments
from trpo_lab.analysis.pairwise import judge_scores
from trpo_lab.analysis.studies import measures
from trpo_lab.analysis.studies.declaration import Beats
from trpo_lab.analysis.studies.evidence import Evidence
from trpo_lab.analysis.studies.learning import where_learned
from trpo_lab.analysis.studies.measures import Measure
from trpo_lab.analysis.verdicts import (
    Verdict,
    account_for_runs,
    judge_lead,
    pooled_and_each,
    same_runs_verdict,
)
from trpo_lab.analysis.wording import counted, listed, number

IDLE_REGION = 0.25


def measure_of(evidence: Evidence, claim: Beats) -> Measure | None:
    """None for a score."""
    match claim.metric:
        case "swing" | "drawdown":
            return measures.instability(evidence.results, claim.metric)
        case "steps":
            return measures.steps_to_level_of(evidence.results, evidence.main_arm(claim.b))
        case "passes":
            return measures.PASSES
    return None


def judge_beats(evidence: Evidence, claim: Beats) -> Verdict:
    results, a, b = evidence.results, evidence.main_arm(claim.a), evidence.main_arm(claim.b)
    if results.same_runs(a, b):
        return same_runs_verdict(a, b)
    comparisons = len(evidence.study.environments) if claim.where == "some" else 1
    notes = []
    if measure := measure_of(evidence, claim):
        verdict = _judge_lower(evidence, claim, measure, comparisons)
        notes = _notes_on_unmeasured_runs(evidence, verdict, measure)
    else:
        verdict = judge_scores(
            results, a, b, "mean" if claim.metric == "mean" else "final", claim.margin, comparisons
        )
    if claim.where == "some" and comparisons > 1:
        verdict = account_for_runs(_on_some(verdict, comparisons), results, [a, b])
    verdict = verdict.noting(*notes)
    tuned = {choice.arm for choice in evidence.record.choices} & {claim.a, claim.b}
    if len(tuned) == 1 and verdict.verdict != "untestable":
        verdict = verdict.noting(f"Of these two arms, only {tuned.pop()} was tuned.")
    return verdict.noting(*_notes_on_idle_regions(evidence, verdict))


def _notes_on_idle_regions(evidence: Evidence, verdict: Verdict) -> list[str]:
    """Tuning can pick a radius so large that the method no longer has a trust region to speak of."""
    idle = [
        f"{share:.0%} of the updates of {arm} on {env}"
        for arm, counts in verdict.seeds.items()
        for env, by_seed in evidence.bound_share(arm).items()
        if env in counts and (share := fmean(by_seed.values())) < IDLE_REGION
    ]
    return [f"The region limited only {listed(idle)}."] if idle else []


def _judge_lower(evidence: Evidence, claim: Beats, measure: Measure, comparisons: int) -> Verdict:
    results, a, b = evidence.results, evidence.main_arm(claim.a), evidence.main_arm(claim.b)
    samples = {arm: results.sample(arm, measure.of) for arm in (a, b)}

    def judge(envs: Sequence[str]) -> Verdict:
        ours, theirs = restrict(samples[a], envs), restrict(samples[b], envs)
        means = [number(mean_of(sample, results.paired).estimate) for sample in (ours, theirs)]
        subject = f"The {measure.name} averages {means[0]} for {a} and {means[1]} for {b}; the lead of {a}"
        verdict = judge_lead(difference(theirs, ours, results.paired), subject, claim.margin, comparisons)
        if measure.thresholds and len(envs) == 1:
            return replace(verdict, details={"threshold": measure.thresholds[envs[0]]})
        return verdict

    if claim.metric == "passes":
        verdict = pooled_and_each(judge, shared_environments(*samples.values()), samples)
    else:
        # To reach the level of an arm that learned nothing is no feat; not to reach a real one is a result.
        must_learn = {arm: [arm] for arm in ([b] if claim.metric == "steps" else [a, b])}
        verdict = where_learned(results, must_learn, samples, judge)
    return account_for_runs(verdict, results, [a, b])


def _notes_on_unmeasured_runs(evidence: Evidence, verdict: Verdict, measure: Measure) -> list[str]:
    notes = []
    for arm, counts in verdict.seeds.items():
        runs = [run for env in counts for run in evidence.results.arms[arm][env] if run.status != "missing"]
        if unmeasured := len(runs) - sum(counts.values()):
            notes.append(f"{counted(unmeasured, 'run')} of {arm} had no {measure.name} to measure.")
        if late := sum(map(measure.is_censored, runs)):
            notes.append(f"Censored at the budget: {late} of {counted(len(runs), 'run')} of {arm}.")
    return notes


def _on_some(pooled: Verdict, environments: int) -> Verdict:
    """One environment can support the claim, but it takes all of them to refute it."""
    judged = {env: part for env, part in pooled.environments.items() if part.estimate is not None}
    if not judged:
        return replace(pooled, notes=pooled.notes[:1])
    rank = {"supported": 2, "inconclusive": 1, "refuted": 0}
    env = max(judged, key=lambda env: (rank[judged[env].verdict], judged[env].estimate))
    best = judged[env]
    counts = f"Supported on {sum(part.verdict == 'supported' for part in judged.values())} of {environments}"
    sentence = f"{counts} environments; the best case is {env}. {best.sentence}"
    verdict = replace(best, sentence=sentence, environments=pooled.environments)
    if best.verdict == "refuted" and len(judged) < environments:
        verdict = replace(verdict, verdict="inconclusive").noting("Not every environment could be judged.")
    return verdict.noting(
        f"The intervals are corrected together for {environments} environments (Bonferroni)."
    )
