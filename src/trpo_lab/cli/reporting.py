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
from trpo_lab.results.filters import Filter
from trpo_lab.results.imported import imported_results, joined_results
from trpo_lab.results.readers.files import read_paths
from trpo_lab.results.readers.mlflow_experiment import PREFIX
from trpo_lab.results.readers.request import Request
from trpo_lab.results.runs import Results
from trpo_lab.results.tracked import (
    experiment_results,
    history_from,
    open_experiment,
    sweep_results,
    with_metric,
)
from trpo_lab.study.reporting import findings_of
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

    def __post_init__(self) -> None:
        if self.every_sweep and self.sweep:
            raise UserError("--all takes every sweep and --sweep takes one. Give one of the two.")

    @property
    def is_whole(self) -> bool:
        return self.every_sweep or bool(self.where and not self.sweep)

    def filter(self) -> Filter:
        if not self.where:
            return {}
        from trpo_lab.cli.overrides import parse_filter  # only a filter needs Hydra

        return parse_filter(self.where)

    def record(self, reader: Reader, experiment: str) -> SweepRecord | None:
        return None if self.is_whole else reader.sweep(experiment, self.sweep)

    def source(self, record: SweepRecord | None) -> str:
        sweep = f"sweep {record.id}" if record else "every sweep"
        return f"{sweep}, where {' and '.join(self.where)}" if self.where else sweep

    def in_pairs(
        self, reader: Reader, experiment: str, record: SweepRecord | None, normalize: bool
    ) -> Results:
        """A study's claims are about its own runs and measures, so here its arms are compared in pairs."""
        if record:
            results = sweep_results(reader, record, normalize, self.filter())
            return replace(results, runs=[replace(run, labels={}) for run in results.runs])
        results = experiment_results(reader, experiment, normalize, self.filter())
        if not results.runs:
            raise UserError(f"The experiment '{experiment}' holds no run.")
        results.notes.append(WHOLE_EXPERIMENT)
        return results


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
    record = ours.record(reader, experiment)
    if record and not (paths or metric or where):
        return report_sweep(reader, record, folder(record.id), options), []
    results, source = ours.in_pairs(reader, experiment, record, options.normalize), ours.source(record)
    name = record.id if record else f"all-{hash_of(experiment)[:8]}"
    name += f"-where-{hash_of(where)[:8]}" if where else ""
    chosen = [
        "--experiment",
        experiment,
        *(["--sweep", record.id] if record else ["--all"]),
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
    results = sweep_results(reader, record, options.normalize)
    canvas, history = Canvas(results, options.formats), history_from(reader)
    title, score, findings = findings_of(record.experiment, record.study, canvas, history, options)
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
