"""Judge a study's claims, and gather what shows them."""

from dataclasses import replace

from trpo_lab.analysis.findings import Findings
from trpo_lab.analysis.output.canvas import Canvas
from trpo_lab.analysis.output.figures import strips
from trpo_lab.analysis.pairwise import judge_all_pairs
from trpo_lab.analysis.results import Score
from trpo_lab.analysis.studies import figures, learning, sensitivity, tables, trust
from trpo_lab.analysis.studies.comparisons import judge_beats, measure_of
from trpo_lab.analysis.studies.declaration import Beats, Claim, Insensitive, LessSensitive, Tracks, arms_of
from trpo_lab.analysis.studies.evidence import Evidence
from trpo_lab.analysis.studies.measures import SETTLING, Measure
from trpo_lab.analysis.verdicts import Verdict
from trpo_lab.analysis.wording import as_typed, counted, listed, one_line


def judge_claim(evidence: Evidence, name: str, claim: Claim) -> Verdict:
    match claim:
        case Beats():
            verdict = judge_beats(evidence, claim)
        case Insensitive():
            verdict = sensitivity.judge_insensitive(evidence, claim)
        case LessSensitive():
            verdict = sensitivity.judge_less_sensitive(evidence, claim)
        case Tracks():
            verdict = trust.judge_tracks(evidence, claim)
    edges = [
        f"{choice.arm} on {choice.env}"
        for choice in evidence.record.choices
        if choice.arm in arms_of(claim) and choice.at_edge and not choice.all_tied
        if any(choice.env in counts for counts in verdict.seeds.values())
    ]
    if edges:
        verdict = verdict.noting(
            f"Tuning chose the edge of the grid for {listed(edges)}; the best may lie beyond."
        )
    return replace(verdict, name=one_line(name), claim=one_line(claim.text))


def study_findings(evidence: Evidence, canvas: Canvas, score: Score) -> Findings:
    study, claims = evidence.study, list(evidence.study.claims.values())
    findings = Findings(
        verdicts=[judge_claim(evidence, name, claim) for name, claim in study.claims.items()],
        arms_to_draw=[evidence.main_arm(method) for method in study.arms],
        question=one_line(study.question),
        method_tables=[tables.arms_table(evidence)],
    )
    if claims:
        findings.method.append("Each claim has its own error rate; claims are not corrected for one another.")
    else:
        findings.verdicts, correction = judge_all_pairs(evidence.results, score)
        findings.method += filter(None, [correction])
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
    if any(map(_needs_learning, claims)):
        findings.method += [learning.METHOD, SETTLING]
    return findings


def _needs_learning(claim: Claim) -> bool:
    if isinstance(claim, Beats):
        return claim.metric in ("swing", "drawdown", "steps")
    return not isinstance(claim, Tracks)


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
        findings.warnings.append(f"Tuning went without {counted(missing, 'missing run')}; see its table.")


def _add_grids(findings: Findings, evidence: Evidence, canvas: Canvas, score: Score) -> None:
    claimed = [c.metric for c in evidence.study.claims.values() if isinstance(c, Insensitive | LessSensitive)]
    findings.figures += [
        figures.sensitivity(evidence, canvas, each) for each in dict.fromkeys([*claimed, score])
    ]
    findings.figures.append(figures.binding(evidence, canvas))
    findings.tables.append(tables.sensitivity_table(evidence, score))
    findings.method += [sensitivity.METHOD, sensitivity.LESS_SENSITIVE_METHOD]


def _add_measures(findings: Findings, evidence: Evidence, canvas: Canvas, score: Score) -> None:
    """A figure for each metric that a comparison names, but for the report's own score, which has one."""
    results = evidence.results
    measured: dict[str, tuple[Measure, list[str]]] = {}
    for claim in evidence.study.claims.values():
        if isinstance(claim, Beats) and (measure := measure_of(evidence, claim)):
            arms = measured.setdefault(measure.name, (measure, []))[1]
            arms += [arm for arm in map(evidence.main_arm, arms_of(claim)) if arm not in arms]
        elif isinstance(claim, Beats) and claim.metric != score:
            findings.other_score = "mean" if score == "final" else "final"
    for index, (measure, arms) in enumerate(measured.values()):
        samples = {arm: results.sample(arm, measure.of) for arm in arms}
        title = measure.name[0].upper() + measure.name[1:]
        findings.figures.append(
            strips(canvas, samples, f"measure-{index + 1}", title, f"{measure.axis} (lower is better)")
        )
    findings.method += dict.fromkeys(measure.method for measure, _ in measured.values())
    if measured:
        findings.tables.append(tables.measures_table(evidence, list(measured.values())))
