"""`trpo-lab report`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from trpo_lab.errors import UserError

REPORTS = Path("multirun/reports")


def report(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[EXPERIMENT | PATH...]",
            help="The MLflow experiment (default: the last one used), or --from's paths.",
            show_default=False,
        ),
    ] = None,
    from_files: Annotated[
        list[str] | None,
        typer.Option("--from", metavar="PATH...", help="Read CSV, Parquet or SB3 logs instead of MLflow."),
    ] = None,
    sweep: Annotated[str | None, typer.Option(help="The sweep's id. Default: the latest.")] = None,
    out: Annotated[Path | None, typer.Option(help=f"The report's folder. Default: under {REPORTS}.")] = None,
    score: Annotated[
        Literal["final", "mean"] | None, typer.Option(help="A run's score. Default: final, or the study's.")
    ] = None,
    normalize: Annotated[bool, typer.Option(help="--no-normalize takes scores as they are.")] = True,
    margin: Annotated[
        float | None, typer.Option(help="The smallest lead that matters, in the report's unit.")
    ] = None,
    decimal: Annotated[
        Literal["point", "comma"] | None, typer.Option(help="For files in which 1,234 could be either.")
    ] = None,
    pdf: Annotated[bool, typer.Option("--pdf", help="Write each figure as PDF too, for LaTeX.")] = False,
) -> None:
    """Build a report from MLflow, or from other people's results. Nothing is trained."""
    from trpo_lab.analysis.comparison import check_margin
    from trpo_lab.analysis.importers.files import read_results
    from trpo_lab.analysis.report import Options, report_imported, report_sweep
    from trpo_lab.analysis.tracked import open_experiment
    from trpo_lab.sweep.display import Display

    check_margin(margin)
    options, sources = Options(score, normalize, margin, pdf), sources or []
    if from_files:
        if sweep:
            raise UserError("--sweep picks a sweep in MLflow, so it does not go with --from.")
        # An option takes one value; the rest of a shell's glob arrives as arguments.
        paths = [*from_files, *sources]
        results = read_results([Path(path) for path in paths], decimal, normalize)
        arguments = ["--from", *paths, *(["--decimal", decimal] if decimal else [])]
        summary = report_imported(results, arguments, out or REPORTS / "imported", options)
    else:
        if len(sources) > 1 or decimal or (sources and Path(sources[0]).is_file()):
            raise UserError("Name one experiment, or put --from before the files to read.")
        reader, experiment = open_experiment(sources[0] if sources else None)
        record = reader.sweep(experiment, sweep)
        summary = report_sweep(reader, record, out or REPORTS / record.id, options)
    display = Display()
    for table in summary.tables:
        display.table(*table)
    for line in [*summary.warnings, f"Report: {summary.html}"]:
        display.say(line)
