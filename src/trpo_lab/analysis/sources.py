"""The report of our runs, of other people's, or of both."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from trpo_lab.analysis.imported import imported_results, joined_results
from trpo_lab.analysis.readers.files import read_paths
from trpo_lab.analysis.readers.mlflow_experiment import PREFIX
from trpo_lab.analysis.readers.request import Request
from trpo_lab.analysis.report import Options, ReportSummary, report_pairs, report_sweep
from trpo_lab.analysis.tracked import open_experiment, sweep_results, with_metric
from trpo_lab.errors import UserError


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
