"""`trpo_lab.load`."""

import warnings

import numpy as np
import pandas as pd

from trpo_lab.analysis.results import Run
from trpo_lab.analysis.tracked import experiment_results, open_experiment, sweep_results
from trpo_lab.errors import UserError


def load(experiment: str | None = None, *, sweep: str | None = None, uri: str | None = None) -> pd.DataFrame:
    """An experiment's learning curves: a row for each `arm`, `env`, `seed` and `step`, with its `return`.

    The other columns are the settings and each run's `status`, `last_step`, `floor`, `reference`, `identity`
    and `code`. `eval_return` is on a run's last row. A run with no curve has one row, with no return.

    `sweep` is the id of one sweep, or "latest". It gives that sweep's runs, missing ones included, under
    the names in its report. A study's come without their tuning, and with `method`, `setting` and `point`.
    """
    reader, experiment = open_experiment(experiment, uri)
    if sweep is None:
        results = experiment_results(reader, experiment)
    else:
        results = sweep_results(reader, reader.sweep(experiment, None if sweep == "latest" else sweep))
    if not results.runs:
        raise UserError(f"The experiment '{experiment}' has no runs.")
    for note in results.notes:
        warnings.warn(note, stacklevel=2)
    return tidy_frame(results.runs)


def tidy_frame(runs: list[Run]) -> pd.DataFrame:
    facts = pd.DataFrame(
        {
            **{name: getattr(run, name) for name in ("arm", "env", "seed", "status")},
            "last_step": int(run.curve.steps[-1]) if run.curve else 0,
            **({"method": run.method} if run.labels else {}),
            **{name: run.labels[name] for name in ("setting", "point") if name in run.labels},
            # Tuples, unlike lists, can be grouped by.
            **{
                key: tuple(value) if isinstance(value, list) else value for key, value in run.settings.items()
            },
            **{name: getattr(run, name) for name in ("floor", "reference", "identity", "code", "run_id")},
        }
        for run in runs
    )
    lengths = np.array([max(len(run.curve), 1) for run in runs])
    frame = facts.loc[facts.index.repeat(lengths)].reset_index(drop=True)
    evaluations = np.full(len(frame), np.nan)
    evaluations[np.cumsum(lengths) - 1] = [np.nan if run.final is None else run.final for run in runs]
    frame.insert(
        3, "step", np.concatenate([run.curve.steps if run.curve else [0] for run in runs]).astype(int)
    )
    frame.insert(4, "return", np.concatenate([run.curve.values if run.curve else [np.nan] for run in runs]))
    frame.insert(5, "eval_return", evaluations)
    return frame
