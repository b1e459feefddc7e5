"""Opening the MLflow store, and the tags by which this package finds its runs there."""

import logging
import os
import shlex
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from filelock import FileLock

from trpo_lab.errors import UserError
from trpo_lab.tracking.files import write_atomically
from trpo_lab.tracking.run_folder import Points
from trpo_lab.tracking.secrets import explain, redact
from trpo_lab.tracking.workspace import Workspace

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
# MLflow repeats a request whose answer was lost, which can create a run twice. The writer looks first.
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")

from mlflow import MlflowClient
from mlflow.entities import Experiment, Metric, Param, Run, RunTag, ViewType
from mlflow.exceptions import MlflowException

# Its errors reach the user as plain messages; its log would repeat them with tracebacks, and unredacted.
logging.getLogger("mlflow").setLevel(logging.CRITICAL)

KIND = "trpo_lab.kind"
"""`run`, `configuration` (the parent of a configuration's seeds) or `sweep` (a plan and its report)."""
IDENTITY = "trpo_lab.identity"
CONFIGURATION = "trpo_lab.configuration"
CODE = "trpo_lab.code"
PLAN = "trpo_lab.plan"
"""The run's settings as JSON, since parameters lose their types."""
OUTCOME = "trpo_lab.outcome"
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
        self.client = MlflowClient(self.uri)
        if self.is_embedded:
            _follow_move(workspace)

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

    def experiments(self) -> list[Experiment]:
        return _all_pages(self.client.search_experiments)

    def search(self, experiment_ids: list[str], where: str, deleted_too: bool = False) -> list[Run]:
        """Oldest first, so that runs which arrive between two pages shift none that were there."""
        view, order = ViewType.ALL if deleted_too else ViewType.ACTIVE_ONLY, ["attributes.created ASC"]
        return _all_pages(partial(self.client.search_runs, experiment_ids, where, view, order_by=order))

    def log(self, run_id: str, metrics: list[Metric], params: list[Param], tags: dict[str, str]) -> None:
        """At once, whatever MLFLOW_ENABLE_ASYNC_LOGGING says: in the background, errors would be lost."""
        labels = [RunTag(key, value) for key, value in tags.items()]
        self.client.log_batch(run_id, metrics, params, labels, synchronous=True)

    def tag(self, run_id: str, key: str, value: str) -> None:
        self.client.set_tag(run_id, key, value, synchronous=True)

    def history(self, run_id: str, metric: str) -> dict[int, float]:
        points = self.client.get_metric_history(run_id, metric)
        return dict(sorted((point.step, point.value) for point in points))

    def points(self, run_id: str) -> Points:
        names = self.client.get_run(run_id).data.metrics
        return {(step, name): value for name in names for step, value in self.history(run_id, name).items()}

    def download(self, run_id: str, name: str) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            return Path(self.client.download_artifacts(run_id, name, folder)).read_bytes()

    def sweep_run(self, experiment_id: str, sweep_id: str) -> Run | None:
        runs = self.search([experiment_id], having(KIND, "sweep"))
        return next((run for run in runs if run.data.tags[SWEEP] == sweep_id), None)


def having(tag: str, value: str) -> str:
    """A search filter. `value` is one of this package's own words or hashes, never a user's text."""
    return f"tags.`{tag}` = '{value}'"


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except MlflowException as error:
        raise UserError(f"MLflow: {explain(error)}") from None


def _all_pages(search: Callable[..., Any]) -> list[Any]:
    pages = [search(max_results=_PAGE)]
    while pages[-1].token:
        pages.append(search(max_results=_PAGE, page_token=pages[-1].token))
    return [found for page in pages for found in page]


def _sqlite_uri(path: Path) -> str:
    return f"sqlite:///{quote(path.as_posix(), safe='/: ')}"


def _create_database(workspace: Workspace) -> None:
    """Aside and then moved in: MLflow cannot open a database whose creation was cut short."""
    with FileLock(workspace.output / ".database.lock"):
        if workspace.database.exists():
            return
        with tempfile.TemporaryDirectory() as folder:
            fresh = Path(folder) / "mlflow.db"
            MlflowClient(_sqlite_uri(fresh)).search_experiments()
            _steer_query_planner(fresh)
            write_atomically(workspace.database, fresh.read_bytes())


def _steer_query_planner(path: Path) -> None:
    """With no statistics, SQLite finds one run's curve by scanning that metric of every run in the store.

    These are a large store's: the rows in all, then the rows that share each prefix of the index.
    """
    statistics = {
        "sqlite_autoindex_metrics_1": "10000000 1000000 10 2 1 1 1",
        "index_metrics_run_uuid": "10000000 1000",
        "index_metrics_run_uuid_key_step": "10000000 1000 100 1",
    }
    with closing(sqlite3.connect(path, timeout=60)) as database, database:
        database.execute("BEGIN IMMEDIATE")
        database.execute("ANALYZE sqlite_schema")  # makes the table, and measures nothing
        database.executemany("INSERT INTO sqlite_stat1 VALUES ('metrics', ?, ?)", statistics.items())


def _follow_move(workspace: Workspace) -> None:
    """MLflow keeps artifacts' absolute paths, and its client cannot change them when a folder moves."""
    here = workspace.artifacts.as_uri()
    with closing(sqlite3.connect(workspace.database, timeout=60)) as database, database:
        ours = "artifact_location LIKE 'file:%/multirun/artifacts' AND artifact_location != ?"
        for (old,) in database.execute(
            f"SELECT artifact_location FROM experiments WHERE {ours}", [here]
        ).fetchall():
            database.execute(
                "UPDATE experiments SET artifact_location = ? WHERE artifact_location = ?", [here, old]
            )
            database.execute(
                "UPDATE runs SET artifact_uri = :here || substr(artifact_uri, length(:old) + 1) "
                "WHERE substr(artifact_uri, 1, length(:old) + 1) = :old || '/'",
                {"here": here, "old": old},
            )
