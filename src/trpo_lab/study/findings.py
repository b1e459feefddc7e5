"""A study's verdicts, and what shows them."""

from collections.abc import Sequence
from dataclasses import replace

from trpo_lab.report import grids
from trpo_lab.report.canvas import Canvas
from trpo_lab.report.figures import strips
from trpo_lab.report.findings import Findings, answers_of
from trpo_lab.report.sweeps import pairwise_findings
from trpo_lab.results.runs import Score
from trpo_lab.study import figures, tables
from trpo_lab.study.claims import insensitive, learning, less_sensitive
from trpo_lab.study.claims import tracks as trust
from trpo_lab.study.claims.measures import measure_of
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
from trpo_lab.verdicts.answer import OpenQuestions
from trpo_lab.verdicts.learning_curves import SETTLING
from trpo_lab.verdicts.measure import Measure
from trpo_lab.verdicts.ranking import Ranking, open_questions
from trpo_lab.verdicts.verdict import Verdict
from trpo_lab.wording import as_typed, counted, one_line

ROUNDS = (
    "Seeds were added in whole rounds, up to {:,}. Each claim is judged on the rounds that it needed; tables "
    "and figures show every run."
)


def study_findings(evidence: Evidence, canvas: Canvas, score: Score) -> Findings:
    study, claims = evidence.study, list(evidence.study.claims.values())
    main_arms = [evidence.main_arm(method) for method in study.arms]
    if claims:
        ranking = Ranking(evidence.results, main_arms, is_tested=False)
        findings = Findings(
            judge_claims(evidence), main_arms, ranking, answers_of(ranking), are_declared=True
        )
        findings.still_open = _still_open(findings.verdicts)
        findings.method.append(
            f"A verdict holds together with the others if its evidence is {len(claims)} times what it needs "
            "alone: once for each claim."
        )
    else:
        findings = replace(pairwise_findings(evidence.results, score, None), arms_to_draw=main_arms)
    findings.question = one_line(study.question)
    findings.method_tables.append(tables.arms_table(evidence))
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


def _still_open(verdicts: Sequence[Verdict]) -> OpenQuestions | None:
    if not (undecided := [verdict for verdict in verdicts if verdict.verdict == "inconclusive"]):
        return None
    opening = f"{counted(len(undecided), 'claim')} of {len(verdicts):,}, marked inconclusive."
    return open_questions(opening, [verdict.seeds_needed for verdict in undecided])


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
    if designs := evidence.designs:
        findings.figures += [
            grids.heat_maps(canvas, designs, each) for each in dict.fromkeys([*claimed, score])
        ]
        findings.figures.append(grids.main_effects(canvas, designs, score))
        findings.tables.append(grids.main_effects_table(designs, score))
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
