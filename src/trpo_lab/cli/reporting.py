"""The report of our runs, of other people's, or of both."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from trpo_lab.cli.origins import origin_of, settling_command
from trpo_lab.errors import UserError
from trpo_lab.execution.display import Display
from trpo_lab.report.build import (
    MOST_PRINTED_ROWS,
    REBUILD,
    Options,
    ReportSummary,
    document_of,
    publish,
    report_pairs,
)
from trpo_lab.report.canvas import Canvas
from trpo_lab.report.sweeps import sweep_findings
from trpo_lab.results.filters import Filter
from trpo_lab.results.imported import imported_results, joined_results
from trpo_lab.results.readers.files import read_paths
from trpo_lab.results.readers.mlflow_experiment import PREFIX
from trpo_lab.results.readers.request import Request
from trpo_lab.results.tracked import (
    experiment_results,
    history_from,
    open_experiment,
    sweep_results,
    with_metric,
)
from trpo_lab.tracking.fingerprint import hash_of
from trpo_lab.tracking.records import SweepRecord
from trpo_lab.wording import counted

if TYPE_CHECKING:
    from trpo_lab.tracking.reader import Reader

WHOLE_EXPERIMENT = (
    "These are runs from every sweep of the experiment, so those that never started are not counted. The "
    "tests do not allow for settings that tuning or a search chose by their scores on these seeds."
)


@dataclass(frozen=True)
class Selection:
    """Which of our runs. By default, the latest sweep of the experiment that was used last."""

    experiment: str | None = None
    sweep: str | None = None
    every_sweep: bool = False
    where: Sequence[str] = ()

    @property
    def is_whole(self) -> bool:
        return self.every_sweep or bool(self.where and not self.sweep)

    def filter(self) -> Filter:
        if not self.where:
            return {}
        from trpo_lab.cli.overrides import parse_filter  # only a filter needs Hydra

        return parse_filter(self.where)


def report_of(
    ours: Selection, paths: Sequence[str], request: Request, options: Options, out: Path | None, reports: Path
) -> tuple[ReportSummary, list[str]]:
    """Also returns what was read. Without `out`, the report goes into a folder under `reports`."""
    score, metric, where = options.score or "final", options.metric, ours.filter()
    theirs = ["--from", *paths, *request.flags()] if paths else []

    def folder(name: str) -> Path:
        return out or reports / (name + options.suffix)

    if paths and not ours.experiment:
        reading = read_paths(paths, request)
        results = imported_results(reading, score, metric, options.normalize)
        summary = report_pairs(results, "Imported results", theirs, folder("imported"), options, reading)
        return summary, results.method
    reader, experiment = open_experiment(ours.experiment)
    is_unfiltered = not (paths or ours.sweep or where)
    if is_unfiltered and experiment not in reader.experiments() and not reader.runs(experiment):
        return report_of(Selection(), [PREFIX + experiment], request, options, out, reports)
    if not paths and request.flags():
        raise UserError(f"{request.flags()[0]} is for other people's results. Put --from before the files.")
    if ours.is_whole:
        results = experiment_results(reader, experiment, options.normalize, where)
        if not results.runs:
            raise UserError(f"The experiment '{experiment}' holds no run.")
        results.notes.append(WHOLE_EXPERIMENT)
        name, chosen, source = f"all-{hash_of(experiment)[:8]}", ["--all"], "every sweep"
    else:
        record = reader.sweep(experiment, ours.sweep)
        if not (paths or metric or where):
            return report_sweep(reader, record, folder(record.id), options), []
        # A study's claims are about its own runs and measures, so here its arms are compared in pairs.
        results = sweep_results(reader, record, options.normalize, where)
        results = replace(results, runs=[replace(run, labels={}) for run in results.runs])
        name, chosen, source = record.id, ["--sweep", record.id], f"sweep {record.id}"
    if where:
        name, source = f"{name}-where-{hash_of(where)[:8]}", f"{source}, where {' and '.join(ours.where)}"
    chosen = [
        "--experiment",
        experiment,
        *chosen,
        *(word for each in ours.where for word in ("--where", each)),
    ]
    origin = origin_of(reader, experiment, results, source)
    if not paths:
        results = with_metric(reader, results, metric) if metric else results
        return report_pairs(results, experiment, chosen, folder(name), options, origin=origin), []
    reading = read_paths(paths, request)
    results = joined_results(reader, results, reading, score, metric)
    title, out = f"{experiment} and imported results", folder(f"{name}-imported")
    return report_pairs(results, title, [*chosen, *theirs], out, options, reading, origin), results.method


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
        title, findings = record.experiment, sweep_findings(canvas, score, options.margin)
    chosen = [record.experiment, "--sweep", record.id]
    origin = replace(
        origin_of(reader, record.experiment, results, f"sweep {record.id}"),
        settle=settling_command(record, findings),
        by_mean=replace(options, score="mean").command(chosen),
    )
    commands = {"The runs were made by:": record.command, REBUILD: options.command(chosen), **origin.repeat()}
    summary = publish(document_of(title, canvas, score, findings, commands, history, origin), out)
    if options == Options(pdf=options.pdf):
        reader.save_report(record, out)
    return summary


def show(summary: ReportSummary) -> None:
    display = Display()
    for title, header, rows in summary.tables:
        display.table(title, header, rows[:MOST_PRINTED_ROWS])
        if rest := rows[MOST_PRINTED_ROWS:]:
            display.say(f"The report has {counted(len(rest), 'more row')}.")
    for line in [*summary.answers, *summary.warnings, f"Report: {summary.html}"]:
        display.say(line)
