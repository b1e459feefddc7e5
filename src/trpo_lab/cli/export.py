"""`trpo-lab export` and `trpo-lab verify`."""

import secrets
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from trpo_lab.errors import UserError
from trpo_lab.wording import counted


def export(
    out: Annotated[Path, typer.Option(help="A new or empty folder.")],
    experiment: Annotated[
        str | None, typer.Argument(help="The MLflow experiment. Default: the last one used.")
    ] = None,
    sweep: Annotated[str | None, typer.Option(help="The sweep's id. Default: the latest.")] = None,
    every_sweep: Annotated[bool, typer.Option("--all", help="As for report.")] = False,
    where: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE,...", help="As for report.")] = None,
    score: Annotated[Literal["final", "mean"] | None, typer.Option(help="As for report.")] = None,
    normalize: Annotated[bool, typer.Option(help="As for report.")] = True,
    margin: Annotated[float | None, typer.Option(help="As for report.")] = None,
    config_dir: Annotated[
        Path | None,
        typer.Option(
            exists=True, file_okay=False, help="A folder of your own code that has moved or is elsewhere."
        ),
    ] = None,
    include: Annotated[
        list[Path] | None,
        typer.Option(exists=True, help="A file or folder to copy in, whatever it holds. It can be repeated."),
    ] = None,
    html: Annotated[bool, typer.Option(help="--no-html leaves out report.html, for git.")] = True,
) -> None:
    """Write a sweep or a study as a small folder that stands alone, and that anyone can verify."""
    from trpo_lab.cli.reporting import Selection
    from trpo_lab.export.collecting import Source
    from trpo_lab.export.exporting import Extras, export_runs
    from trpo_lab.report.build import Options
    from trpo_lab.results.tracked import open_experiment, sweep_results
    from trpo_lab.verdicts.comparison import check_margin

    check_margin(margin)
    ours = Selection(experiment, sweep, every_sweep, where or ())
    reader, experiment = open_experiment(experiment)
    record = ours.record(reader, experiment)
    if record and not where:
        results = sweep_results(reader, record, normalize)
    else:
        results = ours.in_pairs(reader, experiment, record, normalize)
        record = record and replace(record, study=None)
    source = Source(reader, experiment, ours.source(record), results, record)
    export_runs(
        source, out, Options(score, normalize, margin), Extras(config_dir, include or (), html), typer.echo
    )


def verify(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="What export wrote.")],
    runs: Annotated[int, typer.Option(min=0, help="How many runs to draw and train again.")] = 1,
    seed: Annotated[int | None, typer.Option(min=0, help="Of the draw. Default: a new one.")] = None,
    only: Annotated[
        list[int] | None, typer.Option(metavar="RUN", help="Train this run of runs.csv. It can be repeated.")
    ] = None,
    trust: Annotated[bool, typer.Option("--trust", help="Run the folder's code without asking.")] = False,
) -> None:
    """Recompute an export's verdicts and train some runs again. Exits 0 if all agrees, 1 if any differs."""
    from trpo_lab.export.verifying import Draw, Verification

    def is_trusted() -> bool:
        return trust or (bool(sys.stdin) and sys.stdin.isatty() and typer.confirm("Run it?"))

    verification = Verification(folder, typer.echo)
    draw = Draw(runs, secrets.randbits(32) if seed is None else seed, only or ())
    verification.check_runs(verification.check_contents(), draw, is_trusted)
    if verification.differences:
        print(f"Not verified: {counted(verification.differences, 'difference')}.")
        raise typer.Exit(1)
    if verification.untrained:
        raise UserError(f"Not verified: {counted(verification.untrained, 'run')} went untrained.")
    print("Verified.")
