"""The report of our runs, of other people's, or of both."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from trpo_lab.errors import UserError
from trpo_lab.execution.display import Display
from trpo_lab.report.build import (
    Options,
    ReportSummary,
    document_of,
    pairwise_findings,
    publish,
    report_pairs,
)
from trpo_lab.report.canvas import Canvas
from trpo_lab.results.imported import imported_results, joined_results
from trpo_lab.results.readers.files import read_paths
from trpo_lab.results.readers.mlflow_experiment import PREFIX
from trpo_lab.results.readers.request import Request
from trpo_lab.results.tracked import history_from, open_experiment, sweep_results, with_metric
from trpo_lab.tracking.records import SweepRecord

if TYPE_CHECKING:
    from trpo_lab.tracking.reader import Reader


def report_of(
    experiment: str | None,
    sweep: str | None,
    paths: Sequence[str],
    request: Request,
    options: Options,
    out: Path | None,
    reports: Path,
) -> tuple[ReportSummary, list[str]]:
    """Also returns what was read. Without `out`, the report goes into a folder under `reports`."""
    score, metric = options.score or "final", options.metric
    theirs = ["--from", *paths, *request.flags()] if paths else []
    if paths and not experiment:
        reading = read_paths(paths, request)
        results = imported_results(reading, score, metric, options.normalize)
        summary = report_pairs(
            results, "Imported results", theirs, out or reports / "imported", options, reading
        )
        return summary, results.method
    reader, experiment = open_experiment(experiment)
    if not (paths or sweep) and experiment not in reader.experiments() and not reader.runs(experiment):
        return report_of(None, None, [PREFIX + experiment], request, options, out, reports)
    if not paths and request.flags():
        raise UserError(f"{request.flags()[0]} is for other people's results. Put --from before the files.")
    record = reader.sweep(experiment, sweep)
    if not (paths or metric):
        return report_sweep(reader, record, out or reports / record.id, options), []
    # A study's claims are about its own runs and measures, so here its arms are compared in pairs.
    results = sweep_results(reader, record, options.normalize)
    results = replace(results, runs=[replace(run, labels={}) for run in results.runs])
    ours = ["--experiment", experiment, "--sweep", record.id]
    if metric and not paths:
        results = with_metric(reader, results, metric)
        return report_pairs(results, experiment, ours, out or reports / f"{record.id}-metric", options), []
    reading = read_paths(paths, request)
    results = joined_results(reader, results, reading, score, metric)
    title, out = f"{experiment} and imported results", out or reports / f"{record.id}-imported"
    return report_pairs(results, title, [*ours, *theirs], out, options, reading), results.method


def report_sweep(
    reader: Reader, record: SweepRecord, out: Path, options: Options | None = None
) -> ReportSummary:
    """Write the sweep's report into `out`. It is stored in MLflow too, unless options alter its numbers."""
    options = options or Options()
    if record.study and (not options.normalize or options.margin is not None):
        raise UserError(
            "A study's margins are declared with it, so --margin and --no-normalize do not apply."
        )
    results = sweep_results(reader, record, options.normalize)
    canvas, history = Canvas(results, options.formats), history_from(reader)
    if record.study:
        # Only a study's report pays for these imports.
        from trpo_lab.study.declaration import StudyRecord
        from trpo_lab.study.evidence import Evidence
        from trpo_lab.study.findings import study_findings

        evidence = Evidence(StudyRecord.model_validate(record.study), results, history)
        score = options.score or evidence.study.score
        title, findings = evidence.study.name, study_findings(evidence, canvas, score)
    else:
        score = options.score or "final"
        title, findings = record.experiment, pairwise_findings(results, score, options.margin)
    rebuild = ["trpo-lab", "report", record.experiment, "--sweep", record.id, *options.flags()]
    commands = {"The runs were made by:": record.command, "Rebuild this report with:": shlex.join(rebuild)}
    summary = publish(document_of(title, canvas, score, findings, commands, history), out)
    if options == Options(pdf=options.pdf):
        reader.save_report(record, out)
    return summary


def show(summary: ReportSummary) -> None:
    display = Display()
    for table in summary.tables:
        display.table(*table)
    for line in [*summary.warnings, f"Report: {summary.html}"]:
        display.say(line)
