"""Opening the MLflow store, and the tags by which this package finds its runs there."""

import logging
import os
import re
import shlex
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock

from trpo_lab.errors import UserError
from trpo_lab.tracking import database
from trpo_lab.tracking.files import write_atomically
from trpo_lab.tracking.names import name_tags, original_name, stored_name
from trpo_lab.tracking.records import SweepRecord
from trpo_lab.tracking.run_folder import Points
from trpo_lab.tracking.secrets import explain, redact
from trpo_lab.tracking.workspace import Workspace

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")

from mlflow import MlflowClient
from mlflow.entities import Experiment, Metric, Param, Run, RunTag, ViewType
from mlflow.exceptions import MlflowException
from mlflow.tracking._tracking_service.utils import _artifact_repos_cache
from requests import RequestException
from sqlalchemy import URL
from sqlalchemy.exc import SQLAlchemyError

from trpo_lab.tracking.retries import retry_only_when_asked_to_wait

retry_only_when_asked_to_wait()

# Its errors reach the user as plain messages; its log would repeat them with tracebacks, and unredacted.
logging.getLogger("mlflow").setLevel(logging.CRITICAL)

KIND = "trpo_lab.kind"
"""`run`, `configuration` (the parent of a configuration's seeds) or `sweep` (a plan and its report)."""
IDENTITY = "trpo_lab.identity"
CONFIGURATION = "trpo_lab.configuration"
CODE = "trpo_lab.code"
BEHAVIOUR = "trpo_lab.behaviour"
PLAN = "trpo_lab.plan"
"""The run's settings as JSON, since parameters lose their types."""
OUTCOME = "trpo_lab.outcome"
CONTENT = "trpo_lab.content"
"""A hash of the run folder that it was copied from."""
MEMBERS = "trpo_lab.members"
SWEEP = "trpo_lab.sweep"
PARENT = "mlflow.parentRunId"
SWEEP_FILE = "sweep.json"

_PAGE = 1000


class Store:
    def __init__(self, workspace: Workspace, uri: str | None = None, create: bool = False) -> None:
        self.workspace, given = workspace, uri or workspace.remote_uri()
        self.uri = given or _sqlite_uri(workspace.database)
        self.is_embedded = given is None
        if self.is_embedded and create:
            _create_database(workspace)
        if self.is_embedded and not workspace.database.exists():
            raise UserError(
                f"There is no mlflow.db in {workspace.root}. Go to the folder where the sweep ran, set "
                "MLFLOW_TRACKING_URI, or rebuild the store from run folders with `trpo-lab sync`."
            )
        if self.is_embedded:
            database.check_opens(workspace)
        self.client = MlflowClient(self.uri)
        if self.is_embedded:
            database.follow_move(workspace)
            # MLflow remembers where to write by run id alone, and a copied folder has the same ids.
            _artifact_repos_cache.clear()

    def experiment(self, name: str, create: bool = False) -> Experiment | None:
        experiment = self.client.get_experiment_by_name(name)
        if experiment is None and create:
            location = self.workspace.artifacts.as_uri() if self.is_embedded else None
            return self.client.get_experiment(self.client.create_experiment(name, location))
        if experiment is not None and experiment.lifecycle_stage == "deleted":
            raise UserError(
                f"The experiment '{name}' was deleted in MLflow. Choose another with experiment=NAME, or "
                f"restore it:\nMLFLOW_TRACKING_URI={shlex.quote(redact(self.uri))} "
                f"mlflow experiments restore -x {experiment.experiment_id}"
            )
        return experiment

    def experiment_of(self, record: SweepRecord) -> str:
        """The present name of the experiment that holds this sweep: it can be renamed in the UI."""
        everything = _all_pages(partial(self.client.search_experiments, ViewType.ALL))
        names = {experiment.experiment_id: experiment.name for experiment in everything}
        runs = self.search(list(names), having(SWEEP, record.id), deleted_too=True)
        holders = [names[run.info.experiment_id] for run in runs]
        return holders[0] if holders and record.experiment not in holders else record.experiment

    def experiments(self) -> list[Experiment]:
        return _all_pages(self.client.search_experiments)

    def search(self, experiment_ids: list[str], where: str, deleted_too: bool = False) -> list[Run]:
        """Oldest first, so that runs which arrive between two pages shift none that were there."""
        view, order = ViewType.ALL if deleted_too else ViewType.ACTIVE_ONLY, ["attributes.created ASC"]
        return _all_pages(partial(self.client.search_runs, experiment_ids, where, view, order_by=order))

    def log(self, run_id: str, metrics: list[Metric], params: list[Param], tags: dict[str, str]) -> None:
        """At once, whatever MLFLOW_ENABLE_ASYNC_LOGGING says: in the background, errors would be lost."""
        if renamed := name_tags({metric.key for metric in metrics}):
            # First, so that no point is ever there without its name.
            self.client.log_batch(run_id, tags=[RunTag(*tag) for tag in renamed.items()], synchronous=True)
            metrics = [Metric(stored_name(m.key), m.value, m.timestamp, m.step) for m in metrics]
        params = [Param(stored_name(param.key), param.value) for param in params]
        labels = [RunTag(key, value) for key, value in tags.items()]
        self.client.log_batch(run_id, metrics, params, labels, synchronous=True)

    def tag(self, run_id: str, key: str, value: str) -> None:
        self.client.set_tag(run_id, key, value, synchronous=True)

    def history(self, run_id: str, metric: str) -> dict[int, float]:
        points = self.client.get_metric_history(run_id, stored_name(metric))
        return dict(sorted((point.step, point.value) for point in points))

    def points(self, run_id: str) -> Points:
        names = latest_metrics(self.client.get_run(run_id))
        return {(step, name): value for name in names for step, value in self.history(run_id, name).items()}

    def run(self, name: str) -> Run:
        """By its MLflow id, or by the identity of a run whose folder is not here."""
        if re.fullmatch(r"[0-9a-f]+", name):
            ids = [experiment.experiment_id for experiment in self.experiments()]
            if runs := self.search(ids, f"{having(KIND, 'run')} and {having(IDENTITY, name)}"):
                return max(runs, key=lambda run: (OUTCOME in run.data.tags, run.info.start_time))
            try:
                return self.client.get_run(name)
            except MlflowException as error:
                if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                    raise
        raise UserError(
            f"There is no run '{name}' in {self.workspace.output / 'runs'} or in MLflow. "
            "Expected an MLflow run id, a run's identity, or the path of its folder."
        )

    def files(self, run_id: str) -> set[str]:
        return {file.path for file in self.client.list_artifacts(run_id)}

    def download(self, run_id: str, name: str) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            return Path(self.client.download_artifacts(run_id, name, folder)).read_bytes()

    def sweep_run(self, experiment_id: str, sweep_id: str) -> Run | None:
        return next(iter(self.search([experiment_id], having(SWEEP, sweep_id))), None)


def latest_metrics(run: Run) -> dict[str, float]:
    return {original_name(name, run.data.tags): value for name, value in run.data.metrics.items()}


def is_rejection(error: Exception) -> bool:
    """The store is there, and will not take what it was given."""
    return isinstance(error, MlflowException) and error.error_code == "INVALID_PARAMETER_VALUE"


def having(tag: str, value: str) -> str:
    """A search filter. `value` is one of this package's own words or hashes, never a user's text."""
    return f"tags.`{tag}` = '{value}'"


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (MlflowException, SQLAlchemyError, sqlite3.Error, RequestException) as error:
        raise database.damage_behind(error) or UserError(f"MLflow: {explain(error)}") from None


def _all_pages(search: Callable[..., Any]) -> list[Any]:
    pages = [search(max_results=_PAGE)]
    while pages[-1].token:
        pages.append(search(max_results=_PAGE, page_token=pages[-1].token))
    return [found for page in pages for found in page]


def _sqlite_uri(path: Path) -> str:
    return URL.create("sqlite", database=str(path)).render_as_string()


def _create_database(workspace: Workspace) -> None:
    """Aside and then moved in: MLflow cannot open a database whose creation was cut short."""
    with FileLock(workspace.output / ".database.lock"):
        if workspace.database.exists():
            return
        with tempfile.TemporaryDirectory() as folder:
            fresh = Path(folder) / "mlflow.db"
            MlflowClient(_sqlite_uri(fresh)).search_experiments()
            database.steer_query_planner(fresh)
            write_atomically(workspace.database, fresh.read_bytes())
