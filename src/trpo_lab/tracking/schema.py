"""The one revision of MLflow's tables that this package knows, and an empty database of it."""

import hashlib
import importlib.util
import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path

REVISION = "a8f7c2d654e9"
MIGRATIONS = "346e11b86c310ef8"
"""What `installed_migrations` gives for an MLflow whose newest revision that is."""
TABLES = Path(__file__).with_name("schema.sql")


def is_known(database: sqlite3.Connection) -> bool:
    """MLflow's workspaces, beyond the default one, bring rules of their own."""
    if "MLFLOW_ENABLE_WORKSPACES" in os.environ:
        return False
    if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'").fetchall():
        return False
    if database.execute("SELECT version_num FROM alembic_version").fetchall() != [(REVISION,)]:
        return False
    return not database.execute("SELECT 1 FROM experiments WHERE workspace != 'default'").fetchall()


def installed_migrations() -> str:
    """A hash of their names, which are read without importing MLflow."""
    package = importlib.util.find_spec("mlflow")
    folders = (package.submodule_search_locations if package else None) or []
    names = [path.name for each in folders for path in Path(each).glob("store/db_migrations/versions/*.py")]
    return hashlib.sha256(" ".join(sorted(names)).encode()).hexdigest()[:16]


def write_empty(path: Path, root: Path) -> None:
    """As MLflow would in the working directory `root`, without the seconds that its migrations take."""
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(f"PRAGMA synchronous = OFF; BEGIN; {TABLES.read_text()}")
        add_experiment(database, 0, "Default", str(root / "mlruns/0"))


def add_experiment(database: sqlite3.Connection, number: int | None, name: str, artifacts: str) -> None:
    now = int(time.time() * 1000)
    database.execute(
        "INSERT INTO experiments (experiment_id, name, artifact_location, creation_time, last_update_time, "
        "lifecycle_stage) VALUES (?, ?, ?, ?, ?, 'active')",
        [number, name, artifacts, now, now],
    )
