"""`trpo_lab.load` and `trpo_lab.read`."""

import os
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from trpo_lab.results.frames import run_numbers, tidy_frame
from trpo_lab.results.imported import imported_runs
from trpo_lab.results.readers.files import read_paths
from trpo_lab.results.readers.mlflow_experiment import PREFIX
from trpo_lab.results.readers.request import Decimal, Request, parse_columns
from trpo_lab.results.runs import Metric
from trpo_lab.results.tracked import experiment_results, open_experiment, sweep_results, with_metric

type PathLike = str | os.PathLike[str]


def load(
    experiment: str | None = None,
    *,
    sweep: str | None = None,
    metric: str | None = None,
    uri: str | None = None,
) -> pd.DataFrame:
    """An experiment's learning curves: a row for each `arm`, `env`, `seed` and `step`, with its `return`.

    The other columns are the settings and each run's `status`, `last_step`, `floor`, `reference`, `identity`
    and `code`. `eval_return` is on a run's last row. A run with no curve has one row, with no return.
    `behaviour` is a hash of your own environment's first steps; arms that differ in it get no verdict.

    `sweep` is the id of one sweep, or "latest". It gives that sweep's runs, missing ones included, under
    the names in its report. A study's come without their tuning, and with `method`, `setting` and `point`.

    `metric` is any logged one, such as "eval/return" or "update/kl". Its column, under that name, takes the
    place of the two returns. Another trainer's experiment is read as `read` reads "mlflow:NAME".
    """
    reader, experiment = open_experiment(experiment, uri)
    if sweep is None:
        results = experiment_results(reader, experiment)
    else:
        results = sweep_results(reader, reader.sweep(experiment, None if sweep == "latest" else sweep))
    if not results.runs:
        return read(PREFIX + experiment, metric=metric, uri=uri)
    if metric:
        results = with_metric(reader, results, Metric(metric))
    for note in results.notes:
        warnings.warn(note, stacklevel=2)
    return tidy_frame(results.runs, metric)


def read(
    path: PathLike | Iterable[PathLike],
    *,
    columns: str | Mapping[str, str] | None = None,
    wide: bool = False,
    env: str | None = None,
    metric: str | None = None,
    decimal: Decimal | None = None,
    uri: str | None = None,
) -> pd.DataFrame:
    """Other people's results as a tidy frame: `arm`, `env`, `seed`, `step` (if any), `return` and `status`.

    `path` is a file, a folder, "mlflow:NAME" or a list of these. The options are those of `trpo-lab report`.
    With `metric`, its column takes the place of `return`. `frame.attrs["read"]` says what was read and what
    was left out; doubts come as warnings.
    """
    paths = [path] if isinstance(path, str | os.PathLike) else list(path)
    request = Request(parse_columns(columns), wide, env, metric, decimal, uri)
    reading = read_paths([each if isinstance(each, str) else Path(each) for each in paths], request)
    notes = reading.warnings()
    runs = imported_runs(reading, metric, notes)
    for note in notes:
        warnings.warn(note, stacklevel=2)
    facts = pd.DataFrame(
        {"status": run.status, "floor": run.floor, "reference": run.reference} for run in runs
    )
    facts = facts.astype({"floor": float, "reference": float}).dropna(axis=1, how="all")
    frame = reading.frame.assign(**facts.take(run_numbers(reading.frame)).reset_index(drop=True))
    frame.attrs["read"] = [*reading.account(), *reading.warnings()]
    return frame
