"""`trpo-lab report`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from trpo_lab.errors import UserError

if TYPE_CHECKING:
    from trpo_lab.analysis.report import ReportSummary

REPORTS = Path("multirun/reports")


def report(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[EXPERIMENT | PATH...]",
            help="The MLflow experiment (default: the only one, else trpo-lab), or --from's paths.",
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
    from trpo_lab.analysis.api import check_margin
    from trpo_lab.analysis.importers.files import read_results
    from trpo_lab.analysis.report import Options, report_imported, report_sweep
    from trpo_lab.analysis.tracked import open_experiment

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
    show_report(summary)


def show_report(summary: "ReportSummary") -> None:
    from rich.console import Console
    from rich.table import Table

    # An arm's name is the user's text, never Rich's markup.
    console = Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 200)
    for title, header, rows in summary.tables:
        table = Table(title=title, title_justify="left")
        for name in header:
            table.add_column(name, overflow="fold")
        for row in rows:
            table.add_row(*row)
        console.print(table)
    for line in [*summary.warnings, f"Report: {summary.html}"]:
        console.print(line, soft_wrap=True)
