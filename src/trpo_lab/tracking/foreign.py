"""Runs that another trainer logged to MLflow."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from trpo_lab.errors import UserError, nearest
from trpo_lab.tracking.client import store_errors
from trpo_lab.tracking.store import KIND, PARENT, Store, plain_errors
from trpo_lab.tracking.workspace import Workspace

if TYPE_CHECKING:
    from mlflow.entities import Run


@dataclass(frozen=True)
class ForeignRun:
    id: str
    name: str
    """Under its parent's, if it is nested. Empty where MLflow made the name up."""
    params: dict[str, str]
    """With the tags that its trainer set."""
    metrics: list[str]
    is_finished: bool
    history: Callable[[str], tuple[np.ndarray, np.ndarray]]
    """A metric's steps and values, in the order that they were logged."""


@plain_errors()
def foreign_runs(name: str, uri: str | None = None) -> list[ForeignRun]:
    """Without parents, which only group runs; a nested run inherits its parent's parameters."""
    store = Store(Workspace(), uri)
    if (experiment := store.experiment(name)) is None:
        names = [each.name for each in store.experiments()]
        raise UserError(f"MLflow has no experiment '{name}'. {nearest(name, names)}")
    found = {run.info.run_id: run for run in store.through_client().whole_runs([experiment.id])}
    found = {run_id: run for run_id, run in found.items() if KIND not in run.data.tags}
    parents = {run.data.tags.get(PARENT) for run in found.values()}
    runs = []
    for run_id, run in found.items():
        if run_id in parents:
            continue
        family = [each for each in (found.get(run.data.tags.get(PARENT)), run) if each]
        names = [each.info.run_name for each in family if not _is_made_up(each.info.run_name)]
        params = {
            key: value for each in family for key, value in (_own_tags(each) | each.data.params).items()
        }
        is_finished, history = run.info.status == "FINISHED", partial(_history, store, run_id)
        runs.append(ForeignRun(run_id, " ".join(names), params, list(run.data.metrics), is_finished, history))
    return runs


def _own_tags(run: Run) -> dict[str, str]:
    return {key: value for key, value in run.data.tags.items() if not key.startswith("mlflow.")}


def _is_made_up(name: str | None) -> bool:
    from mlflow.utils.name_utils import _GENERATOR_NOUNS, _GENERATOR_PREDICATES

    match = re.fullmatch(r"([a-z]+)-([a-z]+)-\d+", name or "")
    return not name or bool(match and match[1] in _GENERATOR_PREDICATES and match[2] in _GENERATOR_NOUNS)


@plain_errors()
@store_errors()
def _history(store: Store, run_id: str, metric: str) -> tuple[np.ndarray, np.ndarray]:
    logged = store.through_client().client.get_metric_history(run_id, metric)
    points = sorted(logged, key=lambda p: (p.timestamp, p.step))
    return np.array([point.step for point in points]), np.array([point.value for point in points])
