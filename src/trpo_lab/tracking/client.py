"""Any MLflow store, through MLflow's own client. Importing this takes seconds."""

import logging
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from trpo_lab.tracking.backend import Experiment, Point, Rejection, Run, StoreError

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")

from mlflow import MlflowClient, entities
from mlflow.entities import Metric, Param, RunTag, ViewType
from mlflow.exceptions import MlflowException
from mlflow.tracking._tracking_service.utils import _artifact_repos_cache
from requests import RequestException
from sqlalchemy.exc import SQLAlchemyError

from trpo_lab.tracking.retries import retry_only_when_asked_to_wait

retry_only_when_asked_to_wait()

# Its errors reach the user as plain messages; its log would repeat them with tracebacks, and unredacted.
logging.getLogger("mlflow").setLevel(logging.CRITICAL)

_PAGE = 1000


@contextmanager
def store_errors() -> Iterator[None]:
    """Callers can then tell MLflow's errors without importing it."""
    try:
        yield
    except (MlflowException, SQLAlchemyError, RequestException) as error:
        is_rejection = isinstance(error, MlflowException) and error.error_code == "INVALID_PARAMETER_VALUE"
        raise (Rejection if is_rejection else StoreError)(str(error)) from error


class ClientBackend:
    @store_errors()
    def __init__(self, uri: str) -> None:
        self.client = MlflowClient(uri)
        # MLflow remembers where to write by run id alone, and a copied folder has the same ids.
        _artifact_repos_cache.clear()

    def batch(self) -> AbstractContextManager[None]:
        return nullcontext()

    @store_errors()
    def experiments(self) -> list[Experiment]:
        return list(map(_experiment, _all_pages(partial(self.client.search_experiments, ViewType.ALL))))

    @store_errors()
    def experiment(self, name: str) -> Experiment | None:
        found = self.client.get_experiment_by_name(name)
        return None if found is None else _experiment(found)

    @store_errors()
    def create_experiment(self, name: str, artifact_location: str | None) -> None:
        self.client.create_experiment(name, artifact_location)

    @store_errors()
    def tag_experiment(self, experiment_id: str, key: str, value: str) -> None:
        self.client.set_experiment_tag(experiment_id, key, value)

    def search(
        self,
        experiment_ids: Sequence[str],
        tags: Mapping[str, str],
        only_running: bool = False,
        deleted_too: bool = False,
    ) -> list[Run]:
        terms = [f"tags.`{key}` = '{value}'" for key, value in tags.items()]
        terms += ["attributes.status = 'RUNNING'"] if only_running else []
        return list(map(_run, self.whole_runs(experiment_ids, " and ".join(terms), deleted_too)))

    @store_errors()
    def whole_runs(
        self, experiment_ids: Sequence[str], where: str = "", deleted_too: bool = False
    ) -> list[entities.Run]:
        """Oldest first, so that runs which arrive between two pages shift none that were there."""
        view, order = ViewType.ALL if deleted_too else ViewType.ACTIVE_ONLY, ["attributes.created ASC"]
        return _all_pages(partial(self.client.search_runs, list(experiment_ids), where, view, order_by=order))

    @store_errors()
    def run(self, run_id: str) -> Run | None:
        try:
            return _run(self.client.get_run(run_id))
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            return None

    @store_errors()
    def history(self, run_id: str, metric: str) -> list[tuple[int, float]]:
        return [(point.step, point.value) for point in self.client.get_metric_history(run_id, metric)]

    @store_errors()
    def create_run(
        self, experiment_id: str, name: str, tags: Mapping[str, str], start_time: int | None = None
    ) -> str:
        return str(self.client.create_run(experiment_id, start_time, dict(tags), name).info.run_id)

    @store_errors()
    def log(
        self, run_id: str, points: Sequence[Point], params: Mapping[str, str], tags: Mapping[str, str]
    ) -> None:
        """At once, whatever MLFLOW_ENABLE_ASYNC_LOGGING says: in the background, errors would be lost."""
        self.client.log_batch(
            run_id,
            [Metric(*point) for point in points],
            [Param(*param) for param in params.items()],
            [RunTag(*tag) for tag in tags.items()],
            synchronous=True,
        )

    @store_errors()
    def reopen_run(self, run_id: str) -> None:
        self.client.update_run(run_id, "RUNNING")

    @store_errors()
    def end_run(self, run_id: str, status: str = "FINISHED", end_time: int | None = None) -> None:
        self.client.set_terminated(run_id, status, end_time)

    @store_errors()
    def delete_run(self, run_id: str) -> None:
        self.client.delete_run(run_id)

    @store_errors()
    def files(self, run_id: str) -> set[str]:
        return {file.path for file in self.client.list_artifacts(run_id)}

    @store_errors()
    def download(self, run_id: str, name: str) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            return Path(self.client.download_artifacts(run_id, name, folder)).read_bytes()

    @store_errors()
    def upload(self, run_id: str, files: Mapping[str, bytes]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            for name, content in files.items():
                Path(folder, name).write_bytes(content)
                self.client.log_artifact(run_id, str(Path(folder, name)))

    @store_errors()
    def upload_folder(self, run_id: str, folder: Path, name: str) -> None:
        self.client.log_artifacts(run_id, str(folder), name)


def _all_pages(search: Callable[..., Any]) -> list[Any]:
    pages = [search(max_results=_PAGE)]
    while pages[-1].token:
        pages.append(search(max_results=_PAGE, page_token=pages[-1].token))
    return [found for page in pages for found in page]


def _experiment(found: entities.Experiment) -> Experiment:
    is_deleted = found.lifecycle_stage == "deleted"
    return Experiment(found.experiment_id, found.name, is_deleted, found.creation_time or 0, found.tags)


def _run(found: entities.Run) -> Run:
    info, data = found.info, found.data
    is_deleted = info.lifecycle_stage == "deleted"
    return Run(
        info.run_id,
        info.experiment_id,
        info.status,
        info.start_time,
        is_deleted,
        info.artifact_uri,
        data.tags,
        data.metrics,
    )
