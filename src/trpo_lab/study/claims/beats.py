"""The claim that A beats B: on any metric, on average or on some environments."""

from trpo_lab.stats.decisions import DECLARED
from trpo_lab.study.claims.learning import where_learned
from trpo_lab.study.claims.measures import measure_of, never_logged
from trpo_lab.study.declaration import Beats
from trpo_lab.study.evidence import Evidence
from trpo_lab.verdicts.duel import Duel
from trpo_lab.verdicts.measure import Measure
from trpo_lab.verdicts.verdict import Verdict
from trpo_lab.wording import counted


def judge_beats(evidence: Evidence, claim: Beats) -> Verdict:
    results, a, b = evidence.results, evidence.main_arm(claim.a), evidence.main_arm(claim.b)
    measure = measure_of(evidence, claim)
    duel = Duel(results, a, b, measure, claim.by, claim.margin, DECLARED, claim.where)
    if objection := never_logged(results, claim, [a, b]):
        return objection
    if results.same_runs(a, b) or not claim.needs_learning:
        verdict = duel.judge()
    else:
        # To reach the level of an arm that learned nothing is no feat; not to reach a real one is a result.
        must_learn = {arm: [arm] for arm in ([b] if claim.metric == "steps" else [a, b])}
        verdict = where_learned(results, must_learn, duel.environments, duel.judge)
    if verdict.verdict == "untestable":
        return verdict
    verdict = verdict.noting(*_notes_on_censored_runs(evidence, verdict, measure))
    tuned = {choice.arm for choice in evidence.record.choices} & {claim.a, claim.b}
    return verdict.noting(f"Of these two arms, only {tuned.pop()} was tuned.") if len(tuned) == 1 else verdict


def _notes_on_censored_runs(evidence: Evidence, verdict: Verdict, measure: Measure) -> list[str]:
    notes = []
    for arm, counts in verdict.seeds.items():
        runs = [run for env in counts for run in evidence.results.arms[arm][env] if run.status != "missing"]
        if late := sum(map(measure.is_censored, runs)):
            notes.append(f"Censored at the budget: {late} of {counted(len(runs), 'run')} of {arm}.")
    return notes
