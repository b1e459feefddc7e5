"""The findings of arms for which nobody declared a claim."""

from trpo_lab.report import grids, search
from trpo_lab.report.canvas import Canvas
from trpo_lab.report.findings import Findings, answers_of
from trpo_lab.results.design import Design
from trpo_lab.results.runs import Results, Score
from trpo_lab.verdicts import effects
from trpo_lab.verdicts.answer import OpenQuestions
from trpo_lab.verdicts.pairwise import MOST_ARMS_IN_ALL_PAIRS, judge_all_pairs
from trpo_lab.verdicts.ranking import Ranking

MOST_ARMS_DRAWN = 16


def sweep_findings(canvas: Canvas, score: Score, margin: float | None) -> Findings:
    """With what a grid or a search adds to the pairs."""
    results = canvas.results
    findings = pairwise_findings(results, score, margin)
    if results.trials:
        findings.figures.append(search.scores_by_key(canvas, score))
        findings.tables.append(search.trials_table(results, score))
    elif design := Design.of(results, results.arms):
        findings.effects = effects.judge_effects(design, score, margin)
        findings.figures += [grids.heat_maps(canvas, {"": design}, each) for each in findings.ranking.scores]
        findings.figures.append(grids.main_effects(canvas, {"": design}, score))
        findings.tables.append(grids.main_effects_table({"": design}, score))
        findings.method.append(effects.METHOD)
    return findings


def pairwise_findings(results: Results, score: Score, margin: float | None) -> Findings:
    ranking = Ranking(results, list(results.arms), is_tested=not results.trials)
    findings = Findings([], list(results.arms), ranking, answers_of(ranking))
    if len(results.arms) > MOST_ARMS_IN_ALL_PAIRS:
        findings.arms_to_draw = list(dict.fromkeys([*ranking.order(score), *results.arms]))[:MOST_ARMS_DRAWN]
    if results.trials:
        findings.still_open = OpenQuestions(search.NO_VERDICT)
        return findings
    findings.verdicts, correction = judge_all_pairs(results, score, margin)
    findings.method += filter(None, [correction])
    if any(answer.tests for answer in findings.answers):
        findings.still_open = ranking.still_open(findings.answers)
    return findings
