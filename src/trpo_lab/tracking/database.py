"""The file mlflow.db: opening it, telling whether it is sound, and the upkeep that MLflow does not do."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from trpo_lab.errors import UserError
from trpo_lab.tracking import schema
from trpo_lab.tracking.workspace import Workspace

_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
_BUSY_SECONDS = 60


def may_refuse(workspace: Workspace, experiment: str) -> bool:
    """Whether the file cannot be read, or holds this experiment as deleted. It takes a millisecond."""
    if not workspace.database.exists():
        return False
    query = "SELECT 1 FROM experiments WHERE name = ? AND lifecycle_stage = 'deleted'"
    try:
        with _opened(workspace.database, seconds=1) as database:
            return bool(database.execute(query, [experiment]).fetchall())
    except sqlite3.Error:
        return True


def check_opens(workspace: Workspace) -> None:
    """MLflow would try for two minutes."""
    try:
        with _opened(workspace.database) as database:
            database.execute("SELECT count(*) FROM sqlite_master")
    except sqlite3.Error as error:
        if error.sqlite_errorname == "SQLITE_CANTOPEN":
            raise UserError(
                f"{workspace.database} cannot be opened. Expected a file that you may read."
            ) from None
        raise


def damage_behind(error: BaseException | None) -> UserError | None:
    """The remedy, if SQLite's finding that its file is damaged is what led to this error."""
    while error is not None:
        if getattr(error, "sqlite_errorname", "").startswith(_DAMAGED):
            workspace = Workspace()
            return UserError(
                f"MLflow's database {workspace.remote_uri() or workspace.database} is damaged ({error}). "
                "Move it aside, and `trpo-lab sync` rebuilds it from the run folders."
            )
        error = error.__cause__ or error.__context__
    return None


def steer_query_planner(path: Path) -> None:
    """With no statistics, SQLite finds one run's curve by scanning that metric of every run in the store.

    These are a large store's: the rows in all, then the rows that share each prefix of the index.
    """
    statistics = {
        "sqlite_autoindex_metrics_1": "10000000 1000000 10 2 1 1 1",
        "index_metrics_run_uuid": "10000000 1000",
        "index_metrics_run_uuid_key_step": "10000000 1000 100 1",
    }
    with _opened(path) as database:
        database.execute("BEGIN IMMEDIATE")
        # It makes the table, and measures nothing. MLflow runs on SQLite 3.31, which has no `sqlite_schema`.
        database.execute("ANALYZE sqlite_master")
        database.executemany("INSERT INTO sqlite_stat1 VALUES ('metrics', ?, ?)", statistics.items())


def follow_move(workspace: Workspace) -> None:
    """MLflow keeps artifacts' absolute paths, and its client cannot change them when a folder moves."""
    here = workspace.artifacts.as_uri()
    with _opened(workspace.database) as database:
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


def has_known_schema(path: Path) -> bool:
    with _opened(path) as database:
        return schema.is_known(database)


def connect(path: Path, seconds: float = _BUSY_SECONDS) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=seconds, check_same_thread=False)


@contextmanager
def _opened(path: Path, seconds: float = _BUSY_SECONDS) -> Iterator[sqlite3.Connection]:
    with closing(connect(path, seconds)) as database, database:
        yield database
