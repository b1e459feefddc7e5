"""A study's verdicts, and what shows them."""

from trpo_lab.report.canvas import Canvas
from trpo_lab.report.figures import strips
from trpo_lab.report.findings import Findings
from trpo_lab.results.runs import Score
from trpo_lab.study import figures, tables
from trpo_lab.study.claims import insensitive, learning, less_sensitive
from trpo_lab.study.claims import tracks as trust
from trpo_lab.study.claims.measures import SETTLING, measure_of
from trpo_lab.study.declaration import (
    SCORES,
    Beats,
    OnGrid,
    OnMetric,
    Tracks,
    UntilDecided,
    arms_of,
)
from trpo_lab.study.evidence import Evidence
from trpo_lab.study.judging import judge_claims
from trpo_lab.verdicts.measure import Measure
from trpo_lab.verdicts.pairwise import judge_all_pairs
from trpo_lab.wording import as_typed, counted, one_line

ROUNDS = (
    "Seeds were added in whole rounds, up to {:,}. Each claim is judged on the rounds that it needed; tables "
    "and figures show every run."
)


def study_findings(evidence: Evidence, canvas: Canvas, score: Score) -> Findings:
    study, claims = evidence.study, list(evidence.study.claims.values())
    findings = Findings(
        verdicts=judge_claims(evidence),
        arms_to_draw=[evidence.main_arm(method) for method in study.arms],
        question=one_line(study.question),
        method_tables=[tables.arms_table(evidence)],
    )
    if claims:
        findings.method.append(
            f"A verdict holds together with the others if its evidence is {len(claims)} times what it needs "
            "alone: once for each claim."
        )
    else:
        findings.verdicts, correction = judge_all_pairs(evidence.results, score)
        findings.method += filter(None, [correction])
    if isinstance(study.seeds, UntilDecided):
        findings.method.append(ROUNDS.format(study.seeds.max))
    if changed := {
        key: value for key, value in evidence.record.overridden.items() if key not in ("env", "seed")
    }:
        findings.warnings.append(
            f"The command line set {as_typed(changed)}, in place of the study's own settings."
        )
    _add_tuning(findings, evidence)
    if evidence.grids:
        _add_grids(findings, evidence, canvas, score)
    _add_measures(findings, evidence, canvas, score)
    if probed := [claim for claim in claims if isinstance(claim, Tracks)]:
        findings.figures.append(figures.trust_gains(evidence, canvas, probed))
        findings.tables.append(
            tables.trust_table(evidence, list(dict.fromkeys(evidence.main_arm(c.arm) for c in probed)))
        )
        findings.method.append(trust.METHOD)
    if any(isinstance(claim, OnMetric) and claim.needs_learning for claim in claims):
        findings.method += [learning.METHOD, SETTLING]
    return findings


def _add_tuning(findings: Findings, evidence: Evidence) -> None:
    record = evidence.record
    if not record.choices:
        return
    findings.method_tables.append(tables.tuning_table(evidence))
    findings.method.append(
        f"On each environment, each tuned arm got the best of {len(record.choices[0].values)} values by its "
        f"{record.declared.tuning.score} score on {counted(len(record.tuning_seeds), 'tuning seed')}. It "
        "was then judged on fresh seeds, which are the only runs counted above."
    )
    if missing := sum(choice.missing for choice in record.choices):
        findings.warnings.append(f"Tuning had {counted(missing, 'missing run')}; see its table.")


def _add_grids(findings: Findings, evidence: Evidence, canvas: Canvas, score: Score) -> None:
    metrics = {claim.metric for claim in evidence.study.claims.values() if isinstance(claim, OnGrid)}
    claimed = [each for each in SCORES if each in metrics]
    findings.figures += [
        figures.sensitivity(evidence, canvas, each) for each in dict.fromkeys([*claimed, score])
    ]
    findings.figures.append(figures.binding(evidence, canvas))
    findings.tables.append(tables.sensitivity_table(evidence, score))
    findings.method += [insensitive.METHOD, less_sensitive.METHOD]


def _add_measures(findings: Findings, evidence: Evidence, canvas: Canvas, score: Score) -> None:
    """A figure for each metric that a comparison names, but for the report's own score, which has one."""
    results = evidence.results
    measured: dict[str, tuple[Measure, list[str]]] = {}
    for claim in evidence.study.claims.values():
        if isinstance(claim, Beats) and claim.metric not in SCORES:
            measure = measure_of(evidence, claim)
            arms = measured.setdefault(measure.name, (measure, []))[1]
            arms += [arm for arm in map(evidence.main_arm, arms_of(claim)) if arm not in arms]
        elif isinstance(claim, Beats) and claim.metric != score:
            findings.other_score = "mean" if score == "final" else "final"
    for index, (measure, arms) in enumerate(measured.values()):
        samples = {arm: results.sample(arm, measure.of) for arm in arms}
        title = measure.name[0].upper() + measure.name[1:]
        axis = f"{measure.axis} ({'lower' if measure.lower_is_better else 'higher'} is better)"
        findings.figures.append(strips(canvas, samples, f"measure-{index + 1}", title, axis))
    findings.method += dict.fromkeys(measure.method for measure, _ in measured.values())
    if measured:
        findings.tables.append(tables.measures_table(evidence, list(measured.values())))
