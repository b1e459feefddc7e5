"""Opening the MLflow store, and the tags by which this package finds its runs there."""

import re
import shlex
import sqlite3
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from filelock import FileLock

from trpo_lab.errors import UserError
from trpo_lab.tracking import database, schema
from trpo_lab.tracking.backend import Backend, Experiment, Point, Run, StoreError
from trpo_lab.tracking.direct import DirectBackend
from trpo_lab.tracking.files import write_atomically
from trpo_lab.tracking.names import name_tags, original_name, stored_name
from trpo_lab.tracking.records import SweepRecord
from trpo_lab.tracking.run_folder import Points
from trpo_lab.tracking.secrets import explain, redact
from trpo_lab.tracking.workspace import Workspace

if TYPE_CHECKING:
    from trpo_lab.tracking.client import ClientBackend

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
COLOUR = "mlflow.runColor"
NOTE = "mlflow.note.content"
SWEEP_FILE = "sweep.json"

_PLAIN_SQLITE_URI = re.compile(r"sqlite:///([^?%]+)")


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
        self.through_client = cache(partial(_open_client, self.uri))
        path = _sqlite_file(given) if given else workspace.database
        self.backend: Backend = (
            DirectBackend(path, self.through_client)
            if path and database.has_known_schema(path)
            else self.through_client()
        )
        if self.is_embedded:
            database.follow_move(workspace)

    def experiment(self, name: str, create: bool = False) -> Experiment | None:
        experiment = self.backend.experiment(name)
        if experiment is None and create:
            location = self.workspace.artifacts.as_uri() if self.is_embedded else None
            self.backend.create_experiment(name, location)
            return self.backend.experiment(name)
        if experiment is not None and experiment.is_deleted:
            raise UserError(
                f"The experiment '{name}' was deleted in MLflow. Choose another with experiment=NAME, or "
                f"restore it:\nMLFLOW_TRACKING_URI={shlex.quote(redact(self.uri))} "
                f"mlflow experiments restore -x {experiment.id}"
            )
        return experiment

    def experiment_of(self, record: SweepRecord) -> str:
        """The present name of the experiment that holds this sweep: it can be renamed in the UI."""
        names = {experiment.id: experiment.name for experiment in self.backend.experiments()}
        runs = self.backend.search(list(names), {SWEEP: record.id}, deleted_too=True)
        holders = [names[run.experiment_id] for run in runs]
        return holders[0] if holders and record.experiment not in holders else record.experiment

    def experiments(self) -> list[Experiment]:
        return [experiment for experiment in self.backend.experiments() if not experiment.is_deleted]

    def log(
        self, run_id: str, points: Sequence[Point], params: Mapping[str, str], tags: Mapping[str, str]
    ) -> None:
        """Under names that MLflow takes."""
        if renamed := name_tags({point[0] for point in points}):
            self.backend.log(run_id, [], {}, renamed)  # first, so that no point is there without its name
            points = [(stored_name(name), value, time, step) for name, value, time, step in points]
        self.backend.log(run_id, points, {stored_name(key): value for key, value in params.items()}, tags)

    def tag(self, run_id: str, key: str, value: str) -> None:
        self.backend.log(run_id, [], {}, {key: value})

    def history(self, run_id: str, metric: str) -> dict[int, float]:
        return dict(sorted(self.backend.history(run_id, stored_name(metric))))

    def points(self, run_id: str) -> Points:
        if (run := self.backend.run(run_id)) is None:
            raise StoreError(f"The run {run_id} is gone.")
        names = latest_metrics(run)
        return {(step, name): value for name in names for step, value in self.history(run_id, name).items()}

    def run(self, name: str) -> Run:
        """By its MLflow id, or by the identity of a run whose folder is not here."""
        if re.fullmatch(r"[0-9a-f]+", name):
            ids = [experiment.id for experiment in self.experiments()]
            if runs := self.backend.search(ids, {KIND: "run", IDENTITY: name}):
                return max(runs, key=lambda run: (OUTCOME in run.tags, run.start_time))
            if run := self.backend.run(name):
                return run
        raise UserError(
            f"There is no run '{name}' in {self.workspace.output / 'runs'} or in MLflow. "
            "Expected an MLflow run id, a run's identity, or the path of its folder."
        )

    def sweep_experiments(self) -> list[Experiment]:
        """Those that hold a sweep, the most recently used last."""
        by_id = {experiment.id: experiment for experiment in self.experiments()}
        sweeps = self.backend.search(list(by_id), {KIND: "sweep"})
        return [by_id[each] for each in dict.fromkeys(run.experiment_id for run in reversed(sweeps))][::-1]

    def sweep_run(self, experiment_id: str, sweep_id: str) -> Run | None:
        return next(iter(self.backend.search([experiment_id], {SWEEP: sweep_id})), None)


def latest_metrics(run: Run) -> dict[str, float]:
    return {original_name(name, run.tags): value for name, value in run.metrics.items()}


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (StoreError, sqlite3.Error) as error:
        raise database.damage_behind(error) or UserError(f"MLflow: {explain(error)}") from None


def _open_client(uri: str) -> ClientBackend:
    from trpo_lab.tracking.client import ClientBackend

    return ClientBackend(uri)


def _sqlite_uri(path: Path) -> str:
    return f"sqlite:///{quote(str(path), safe=' +/')}"


def _sqlite_file(uri: str) -> Path | None:
    """Options and escapes in a URI are SQLAlchemy's to read."""
    found = _PLAIN_SQLITE_URI.fullmatch(uri)
    return Path(found[1]) if found and Path(found[1]).is_file() else None


def _create_database(workspace: Workspace) -> None:
    """Aside and then moved in: MLflow cannot open a database whose creation was cut short."""
    with FileLock(workspace.output / ".database.lock"):
        if workspace.database.exists():
            return
        with tempfile.TemporaryDirectory() as folder:
            fresh = Path(folder) / "mlflow.db"
            if schema.installed_migrations() == schema.MIGRATIONS:
                schema.write_empty(fresh, workspace.root)
            else:
                _open_client(_sqlite_uri(fresh)).experiments()
            database.steer_query_planner(fresh)
            write_atomically(workspace.database, fresh.read_bytes())
