"""An MLflow experiment that another trainer wrote, named `mlflow:NAME`."""

import re
from functools import partial
from pathlib import Path

from trpo_lab.errors import UserError
from trpo_lab.results.readers.log import Log
from trpo_lab.results.readers.names import NAMES, find
from trpo_lab.results.readers.request import Request

PREFIX = "mlflow:"


def read(experiment: str, request: Request) -> list[Log]:
    from trpo_lab.tracking.foreign import foreign_runs  # MLflow takes seconds to import.

    logs = []
    for run in foreign_runs(experiment, request.uri):
        name = run.name
        if seed := find([request.columns.get("seed", ""), *NAMES["seed"]], run.params):
            name = re.sub(rf"[-_ ](s|seed[-_= ]?)?{re.escape(run.params[seed])}$", "", name)
        place = Path(PREFIX + experiment.replace("/", "_"), run.id)
        series = {metric: partial(run.history, metric) for metric in run.metrics}
        logs.append(
            Log("MLflow", [place], place, series, arm=name, settings=run.params, is_finished=run.is_finished)
        )
    if not logs:
        raise UserError(f"The experiment '{experiment}' has no runs by another trainer.")
    return logs
