"""Build a report, of one of our sweeps or of results from elsewhere."""

import shlex
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from trpo_lab.report import figures, tables
from trpo_lab.report.canvas import Canvas
from trpo_lab.report.document import Document
from trpo_lab.report.findings import Findings
from trpo_lab.report.folder import write_folder
from trpo_lab.report.formats import render
from trpo_lab.report.summary import summarise
from trpo_lab.results.readers.reading import Reading
from trpo_lab.results.runs import Metric, Results, Score, count_statuses
from trpo_lab.results.tracked import History
from trpo_lab.stats.intervals import ALPHA, MIN_SEEDS
from trpo_lab.verdicts.pairwise import judge_all_pairs
from trpo_lab.verdicts.verdict import together_sentence
from trpo_lab.wording import counted, listed, one_line


@dataclass(frozen=True)
class Options:
    score: Score | None = None
    """None: the study's own, else `final`."""
    normalize: bool = True
    margin: float | None = None
    pdf: bool = False
    metric: Metric | None = None

    @property
    def formats(self) -> list[str]:
        return ["svg", "pdf"] if self.pdf else ["svg"]

    def flags(self) -> list[str]:
        return [
            *(["--score", self.score] if self.score else []),
            *(["--metric", self.metric.name] if self.metric else []),
            *(["--better", "lower"] if self.metric and self.metric.lower_is_better else []),
            *([] if self.normalize else ["--no-normalize"]),
            *([] if self.margin is None else ["--margin", repr(self.margin)]),
            *(["--pdf"] if self.pdf else []),
        ]


@dataclass(frozen=True)
class ReportSummary:
    html: Path
    tables: list[tuple[str, list[str], list[list[str]]]]
    """Title, header and rows, as plain text for a terminal."""
    warnings: list[str]


def report_pairs(
    results: Results,
    title: str,
    arguments: list[str],
    out: Path,
    options: Options,
    reading: Reading | None = None,
) -> ReportSummary:
    """Of runs from any source. `arguments` are those of `trpo-lab report` that read them."""
    score = options.score or "final"
    command = shlex.join(["trpo-lab", "report", *arguments, *options.flags(), "--out", str(out)])
    findings = pairwise_findings(results, score, options.margin)
    findings = replace(findings, tables=[tables.budgets_table(results, score)])
    document = document_of(
        title, Canvas(results, options.formats), score, findings, {"Rebuild this report with:": command}
    )
    if reading:
        document.data["read"] = [asdict(source) for source in reading.sources]
        document.data["left_out"] = {str(file): reason for file, reason in reading.left_out.items()}
    return publish(document, out)


def pairwise_findings(results: Results, score: Score, margin: float | None) -> Findings:
    verdicts, correction = judge_all_pairs(results, score, margin)
    return Findings(verdicts, list(results.arms), method=[correction] if correction else [])


def document_of(
    title: str,
    canvas: Canvas,
    score: Score,
    findings: Findings,
    commands: dict[str, str],
    history: History | None = None,
) -> Document:
    results, drawn = canvas.results, findings.arms_to_draw
    arms = [summarise(results, arm, score) for arm in results.arms]
    drawings = [
        *findings.figures,
        figures.learning_curves(canvas, drawn),
        figures.score_strips(canvas, drawn, score),
        *([figures.score_strips(canvas, drawn, findings.other_score)] if findings.other_score else []),
        *([figures.profiles(canvas, drawn, score)] if results.has_floor else []),
        *([figures.distances(canvas, drawn, history)] if history else []),
    ]
    pooled = results.has_floor and (results.normalized or any(len(arm.environments) > 1 for arm in arms))
    scores = [tables.scores_table(arms, results.unit(score))] if pooled else []
    returns = [tables.returns_table(arms, score, results.quantity)]
    if other := findings.other_score:
        table = tables.returns_table([summarise(results, arm, other) for arm in results.arms], other)
        returns.append(replace(table, slug=f"{other}-returns"))
    counts = count_statuses({run.identity or run: run for run in results.runs}.values())
    warnings = [*findings.warnings, *results.notes, *_warnings(results, score)]
    return Document(
        title=one_line(title),
        question=findings.question,
        overview=(
            f"{counted(len({run.method for run in results.runs}), 'arm')} on {listed(results.scales)}. "
            f"{counted(counts['runs'], 'run')} with a result, of which {counts['diverged']:,} diverged; "
            f"{counts['missing']:,} missing."
        ),
        warnings=warnings,
        verdicts=findings.verdicts,
        together=together_sentence(findings.verdicts),
        figures=[figure for figure in drawings if figure.panels],
        tables=[*findings.tables, *scores, *returns],
        method=[*results.method, *_method(results), *findings.method],
        method_tables=[
            *findings.method_tables,
            *([tables.scales_table(results)] if results.has_floor else []),
        ],
        losses=tables.losses_table(results),
        commands=commands,
        exports=[tables.verdicts_table(findings.verdicts), tables.runs_table(results)],
        data={
            "title": title,
            "score": score,
            "metric": results.quantity,
            "normalized": results.normalized,
            "paired": results.is_paired(*results.arms),
            "arms": [asdict(arm) for arm in arms],
            "claims": [asdict(verdict) for verdict in findings.verdicts],
            "scales": {env: asdict(scale) for env, scale in results.scales.items()},
            "warnings": warnings,
        },
    )


def _warnings(results: Results, score: Score) -> list[str]:
    warnings = []
    if len({frozenset(by_env) for by_env in results.arms.values()}) > 1:
        warnings.append("The arms do not all have the same environments. Compare them on those they share.")
    if unscored := sum(run.status == "finished" and run.measured(score) is None for run in results.runs):
        cause = f"{results.quantity} was never logged" if results.metric else "No training episode ended"
        warnings.append(f"{cause} in {counted(unscored, 'run')}; those have no {score} score.")
    finals = {run.measured("final") if run.curve else None for run in results.runs}
    if score == "final" and len(results.arms) > 1 and len(finals) == 1 and None not in finals:
        warnings.append(
            "Every run has the same final score, so it cannot tell the arms apart. "
            "`trpo-lab report --score mean` compares how fast they learn."
        )
    return warnings


def _method(results: Results) -> list[str]:
    if any(run.is_evaluated and run.run_id for run in results.runs):
        scores = (
            "A run's final score is the return of its last policy on the evaluation episodes. Its mean score "
            "is its training return averaged over the budget of steps; a run that stopped early counts at "
            "its last level for the rest."
        )
    else:
        scores = (
            "A run's final score is the mean of the last tenth of its curve, and its mean score the mean of "
            "all the curve's points; or, for our own runs and any beside them, and for curves from different "
            "kinds of log, its mean over the steps. Where a run is one number, that is its score."
        )
    diverged = "scores as the floor" if results.has_floor else "is left out of the tables"
    if results.normalize and results.has_floor:
        scale = "A normalised score is 0 at the environment's floor and 1 at its reference."
    else:
        scale = "Scores are taken as they are, without normalisation."
    return [
        scores,
        f"{scale} A diverged run {diverged}, and ranks below all others. A missing run is left out "
        "of tables and figures; in a verdict it takes the value least favourable to that verdict.",
        "Every environment has the same weight. Two arms of our own runs are paired by seed; any others are "
        "fixed, unpaired samples.",
        "Verdicts rest on tests by betting (Waudby-Smith and Ramdas 2024), which hold for any distribution "
        "and at any stopping time. By mean, scores are clipped to their declared floor and reference. By "
        "rank, a lead is the share of wins less a half; unpaired arms get an exact rank test.",
        "“A beats B” is supported when the interval of the lead lies above 0, refuted when it lies below the "
        "margin without lying above 0, and otherwise inconclusive.",
        f"The intervals in tables and figures only describe. Those of means are Student's t, built at "
        f"{1 - ALPHA:.0%}; those of the IQM, median and optimality gap resample seeds within each "
        f"environment. They take {MIN_SEEDS} seeds, and cannot allow for failures too rare to be seen.",
    ]


def publish(document: Document, out: Path) -> ReportSummary:
    write_folder(out, render(document), document.data)
    by_slug = {table.slug: table for table in [*document.tables, *document.exports]}
    # A sensitivity study has over a hundred rows of returns; its table of grids says the same in a few.
    shown = [by_slug.get("sensitivity", by_slug["returns"]), by_slug["verdicts"]]
    shown = [by_slug["budgets"], *shown] if "budgets" in by_slug else shown
    return ReportSummary(
        html=out / "report.html",
        tables=[(table.title, table.header, table.text_rows()) for table in shown if table.rows],
        warnings=document.warnings,
    )
