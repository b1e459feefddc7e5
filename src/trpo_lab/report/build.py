"""Build a report, of one of our sweeps or of results from elsewhere."""

import shlex
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from urllib.parse import quote

from trpo_lab.report import figures, headline, tables
from trpo_lab.report.canvas import Canvas
from trpo_lab.report.document import Advice, Document
from trpo_lab.report.findings import Findings
from trpo_lab.report.folder import earlier_report, write_folder
from trpo_lab.report.formats import render
from trpo_lab.report.origin import Origin, settings_table, versions_table
from trpo_lab.report.summary import summarise
from trpo_lab.report.sweeps import sweep_findings
from trpo_lab.results.readers.reading import Reading
from trpo_lab.results.runs import Metric, Results, Score
from trpo_lab.results.tracked import History
from trpo_lab.stats.intervals import ALPHA, MIN_SEEDS
from trpo_lab.wording import counted, one_line

REBUILD = "Rebuild this report with:"
MOST_PRINTED_ROWS = 40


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

    def command(self, arguments: Sequence[str]) -> str:
        """`arguments` are those that choose the runs."""
        return shlex.join(["trpo-lab", "report", *arguments, *self.flags()])

    @property
    def suffix(self) -> str:
        """For the name of a folder, so that reports with other numbers do not replace each other."""
        words = [flag.removeprefix("--") for flag in self.flags() if flag != "--pdf"]
        return "".join(f"-{quote(word, safe='')}" for word in words)


@dataclass(frozen=True)
class ReportSummary:
    html: Path
    tables: list[tuple[str, list[str], list[list[str]]]]
    """Title, header and rows, as plain text for a terminal."""
    warnings: list[str]
    answers: list[str]


def report_pairs(
    results: Results,
    title: str,
    arguments: list[str],
    out: Path,
    options: Options,
    reading: Reading | None = None,
    origin: Origin | None = None,
) -> ReportSummary:
    """Of runs from any source. `arguments` are those of `trpo-lab report` that read them."""
    score = options.score or "final"
    canvas = Canvas(results, options.formats)
    findings = sweep_findings(canvas, score, options.margin)
    if reading:
        findings.tables.append(tables.budgets_table(results, score))
    origin = replace(origin or Origin(), by_mean=replace(options, score="mean").command(arguments))
    commands = {REBUILD: f"{options.command(arguments)} {shlex.join(['--out', str(out)])}", **origin.repeat()}
    document = document_of(title, canvas, score, findings, commands, origin=origin)
    if reading:
        document.data["read"] = [asdict(source) for source in reading.sources]
        document.data["left_out"] = {str(file): reason for file, reason in reading.left_out.items()}
    return publish(document, out)


def document_of(
    title: str,
    canvas: Canvas,
    score: Score,
    findings: Findings,
    commands: dict[str, str],
    history: History | None = None,
    origin: Origin | None = None,
) -> Document:
    """`title` names the runs' source; the page is headed by what it compares."""
    results, drawn, origin = canvas.results, findings.arms_to_draw, origin or Origin()
    canvas = Canvas(results, canvas.formats, drawn)
    arms = [summarise(results, arm, score) for arm in results.arms]
    curves, more_curves = figures.learning_curves(canvas, drawn)
    drawings = [
        *findings.figures,
        more_curves,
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
    warnings = [*findings.warnings, *results.notes, *_warnings(results, score)]
    other_score = _advice_on_a_tie(results, score, origin)
    still_open = Advice(findings.still_open.sentence, origin.settle) if findings.still_open else None
    heading = one_line(headline.title_of(results, findings))
    return Document(
        title=heading,
        source=one_line(origin.source or title),
        overview=headline.overview_of(results),
        warnings=warnings,
        answers=findings.answers,
        key_to_answers=headline.key_to_answers(findings),
        still_open=still_open,
        curves=curves,
        main_table=headline.main_table(results, findings, origin),
        verdicts=findings.verdicts,
        are_declared=findings.are_declared,
        effects=findings.effects,
        other_score=other_score,
        figures=[figure for figure in drawings if figure.panels],
        tables=[*findings.tables, *scores, *returns],
        method=[*results.method, *_method(results), *findings.method],
        method_tables=[
            *findings.method_tables,
            *([tables.scales_table(results)] if results.has_floor else []),
        ],
        losses=tables.losses_table(results),
        origin_tables=[settings_table(results, origin), versions_table(results, origin)],
        commands=commands,
        exports=[
            tables.verdicts_table(findings.verdicts),
            tables.verdicts_table(findings.effects, "effects"),
            tables.runs_table(results),
        ],
        data={
            "title": title,
            "heading": heading,
            "score": score,
            "metric": results.quantity,
            "normalized": results.normalized,
            "paired": results.is_paired(*results.arms),
            "arms": [asdict(arm) for arm in arms],
            "answers": [asdict(answer) for answer in findings.answers],
            "open": still_open and asdict(still_open),
            "claims": [asdict(verdict) for verdict in findings.verdicts],
            "effects": [asdict(verdict) for verdict in findings.effects],
            "scales": {env: asdict(scale) for env, scale in results.scales.items()},
            "warnings": [*warnings, *([str(other_score)] if other_score else [])],
        },
    )


def _advice_on_a_tie(results: Results, score: Score, origin: Origin) -> Advice | None:
    finals = {run.measured("final") if run.curve else None for run in results.runs}
    if score == "mean" or len(results.arms) < 2 or len(finals) > 1 or None in finals:
        return None
    text = "Every run has the same final score, so it cannot tell the arms apart."
    return Advice(text + " To compare them by how fast they learn:" * bool(origin.by_mean), origin.by_mean)


def _warnings(results: Results, score: Score) -> list[str]:
    warnings = []
    if len({frozenset(by_env) for by_env in results.arms.values()}) > 1:
        warnings.append("The arms do not all have the same environments. Compare them on those they share.")
    if unscored := sum(run.status == "finished" and run.measured(score) is None for run in results.runs):
        cause = f"{results.quantity} was never logged" if results.metric else "No training episode ended"
        warnings.append(f"{cause} in {counted(unscored, 'run')}; those have no {score} score.")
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
    warnings, earlier = list(document.data["warnings"]), earlier_report(out)
    if any(earlier.get(key, value := document.data[key]) != value for key in ("score", "metric")):
        warnings.append(f"This replaces a report on another score in {out}. Another --out keeps both.")
    write_folder(out, render(document), document.data)
    by_slug = {table.slug: table for table in document.all_tables()}
    # A sensitivity study has over a hundred rows of returns; its table of grids says the same in a few.
    scores = by_slug.get("sensitivity", by_slug["returns"])
    shown = [
        by_slug.get("budgets"),
        scores if scores.slug != "returns" or len(scores.rows) <= MOST_PRINTED_ROWS else document.main_table,
        by_slug.get("effects", by_slug.get("verdicts")),
    ]
    answers = [] if document.are_declared else list(map(str, document.answers))
    if still_open := document.still_open:
        answers += filter(None, [f"Still open: {still_open.text}", one_line(still_open.command)])
    return ReportSummary(
        html=out / "report.html",
        tables=[(table.title, table.header, table.text_rows()) for table in shown if table],
        warnings=warnings,
        answers=answers,
    )
