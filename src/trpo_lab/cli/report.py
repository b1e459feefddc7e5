"""`trpo-lab report`."""

import os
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
        typer.Option(
            "--from",
            metavar="PATH...",
            help="Other people's results: tables, trainers' logs, or mlflow:NAME.",
        ),
    ] = None,
    experiment: Annotated[
        str | None, typer.Option(metavar="NAME", help="With --from: our experiment, to report beside them.")
    ] = None,
    sweep: Annotated[str | None, typer.Option(help="The sweep's id. Default: the latest.")] = None,
    every_sweep: Annotated[bool, typer.Option("--all", help="Every run of the experiment.")] = False,
    where: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUE,...", help="Only the experiment's, or --sweep's, runs with these settings."
        ),
    ] = None,
    out: Annotated[Path | None, typer.Option(help=f"The report's folder. Default: under {REPORTS}.")] = None,
    score: Annotated[
        Literal["final", "mean"] | None, typer.Option(help="A run's score. Default: final, or the study's.")
    ] = None,
    metric: Annotated[
        str | None,
        typer.Option(metavar="TAG", help="Compare this metric, such as eval/return, not the return."),
    ] = None,
    better: Annotated[
        Literal["higher", "lower"] | None, typer.Option(help="Which wins on --metric. Default: higher.")
    ] = None,
    normalize: Annotated[bool, typer.Option(help="--no-normalize takes scores as they are.")] = True,
    margin: Annotated[
        float | None, typer.Option(help="The smallest lead that matters, in the report's unit.")
    ] = None,
    columns: Annotated[
        str | None,
        typer.Option(
            metavar="ROLE=COL,...", help="Which column, tag or setting is the step, return, arm, seed or env."
        ),
    ] = None,
    wide: Annotated[bool, typer.Option("--wide", help="Each column is an arm, and each row a run.")] = False,
    env: Annotated[
        str | None, typer.Option(metavar="NAME", help="The environment of runs that name none.")
    ] = None,
    decimal: Annotated[
        Literal["point", "comma"] | None, typer.Option(help="For files in which 1,234 could be either.")
    ] = None,
    pdf: Annotated[bool, typer.Option("--pdf", help="Write each figure as PDF too, for LaTeX.")] = False,
) -> None:
    """Build a report from MLflow, or from other people's results. Nothing is trained."""
    # Before NumPy loads. A report's sums are small, and on a busy machine their threads only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from trpo_lab.cli.reporting import Selection, report_of, show
    from trpo_lab.execution.display import Display
    from trpo_lab.report.build import Options
    from trpo_lab.results.readers.request import Request, parse_columns
    from trpo_lab.verdicts.comparison import check_margin, metric_of

    check_margin(margin)
    paths, names = [], [*(sources or []), *([experiment] if experiment else [])]
    if from_files:
        if sweep and not experiment:
            raise UserError("--sweep picks a sweep in MLflow, so with --from it needs --experiment.")
        if (every_sweep or where) and not experiment:
            raise UserError("--all and --where pick our own runs, so with --from they need --experiment.")
        # An option takes one value; the rest of a shell's glob arrives as arguments.
        paths = [*from_files, *(sources or [])]
    elif len(names) > 1 or (names and Path(names[0]).is_file()):
        raise UserError("Name one experiment, or put --from before the files to read.")
    else:
        experiment = names[0] if names else None
    request = Request(parse_columns(columns), wide, env, metric, decimal)
    options = Options(score, normalize, margin, pdf, metric_of(metric, better))
    ours = Selection(experiment, sweep, every_sweep, where or ())
    summary, account = report_of(ours, paths, request, options, out, REPORTS)
    for line in account:
        Display().say(line)
    show(summary)
