"""The commands besides `run`. Each imports what it needs when it is called, so that all start at once."""

from pathlib import Path
from typing import Annotated

import typer

from trpo_lab.cli.export import export, verify
from trpo_lab.cli.report import report

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Run = Annotated[str, typer.Argument(help="An MLflow run id, a run's identity, or the path of its folder.")]
ConfigDir = Annotated[
    Path | None,
    typer.Option(
        exists=True, file_okay=False, help="The folder of your own code, if it has moved since the run."
    ),
]


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"trpo-lab {version('trpo-lab')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """A reproducibility harness for trust-region policy optimisation."""


@app.command()
def run() -> None:
    """Train a sweep or a study. `trpo-lab run --help` shows the settings."""


app.command()(report)
app.command()(export)
app.command()(verify)


@app.command()
def status(experiment: Annotated[str | None, typer.Argument(help="Only this experiment.")] = None) -> None:
    """Count the runs of this folder that are done, running, failed and missing."""
    from trpo_lab.cli.status import show_status

    show_status(experiment)


@app.command()
def reproduce(run: Run, config_dir: ConfigDir = None) -> None:
    """Train a run again from its record. Exits 0 only if every iteration is identical."""
    from trpo_lab.execution.reproduce import reproduce

    comparison = reproduce(run, config_dir)
    print(comparison.text)
    raise typer.Exit(0 if comparison.identical else 1)


@app.command()
def evaluate(
    run: Run,
    episodes: Annotated[int, typer.Option(min=1, max=100_000)] = 20,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    gif: Annotated[Path | None, typer.Option(dir_okay=False, help="Write the first episode here.")] = None,
    config_dir: ConfigDir = None,
) -> None:
    """Score a run's final policy on Gymnasium's own environment."""
    from trpo_lab.cli.evaluate import show_evaluation

    show_evaluation(run, episodes, seed, gif, config_dir)


@app.command()
def sync() -> None:
    """Send this folder's runs to MLflow, or rebuild a lost store from them."""
    from trpo_lab.tracking.sync import sync

    sync(print)


@app.command()
def ui(port: Annotated[int, typer.Option(min=1, max=65535)] = 5000) -> None:
    """Serve MLflow's UI for this folder's store, on loopback."""
    from trpo_lab.tracking.ui import serve

    serve(port)
