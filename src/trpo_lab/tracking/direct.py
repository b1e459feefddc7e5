"""A SQLite store of the known schema, read and written in bulk with the rows that MLflow's client gives.

Whatever MLflow might refuse, shorten or keep elsewhere is handed to its client, which knows the rules.
"""

import math
import shutil
import sqlite3
import sys
import time
import uuid
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import batched, chain
from pathlib import Path
from typing import Any

from trpo_lab.tracking import database, schema
from trpo_lab.tracking.backend import Backend, Experiment, Point, Rejection, Run, StoreError
from trpo_lab.tracking.files import local_path, write_atomically
from trpo_lab.tracking.names import LONGEST_EXPERIMENT, LONGEST_PARAMETER, LONGEST_TAG, stored_name

_MOST_VARIABLES = 999
"""In one statement, before SQLite 3.32."""
_ACTIVE = "lifecycle_stage = 'active'"
_POINT_COLUMNS = "(key, step, timestamp, value, is_nan, run_uuid)"
_IF_LATER = """ON CONFLICT (key, run_uuid) DO UPDATE
SET step = excluded.step, timestamp = excluded.timestamp, value = excluded.value, is_nan = excluded.is_nan
WHERE (excluded.step, excluded.timestamp, excluded.value) > (step, timestamp, value)"""

type _Row = tuple[str, int, int, float, bool, str]


class DirectBackend:
    def __init__(self, path: Path, client: Callable[[], Backend]) -> None:
        self._database, self._open_client = database.connect(path), client
        weakref.finalize(self, self._database.close).atexit = False  # a thread may be in it still
        self._database.execute("PRAGMA foreign_keys = ON")
        self._is_in_batch = False

    @contextmanager
    def batch(self) -> Iterator[None]:
        """One transaction, since a commit costs more than a run's rows."""
        if self._is_in_batch:
            yield
            return
        self._is_in_batch = True
        try:
            with self._database:
                yield
        finally:
            self._is_in_batch = False

    def experiments(self) -> list[Experiment]:
        return self._experiments("1")

    def experiment(self, name: str) -> Experiment | None:
        return next(iter(self._experiments("name = ?", name)), None)

    def create_experiment(self, name: str, artifact_location: str | None) -> None:
        if artifact_location is None or not name.strip() or len(name) > LONGEST_EXPERIMENT:
            return self._client().create_experiment(name, artifact_location)
        with self._writing():
            return schema.add_experiment(self._database, None, name, artifact_location)

    def tag_experiment(self, experiment_id: str, key: str, value: str) -> None:
        with self._writing():
            if not (self._location(experiment_id) and _fit({key: value}, LONGEST_TAG)):
                return self._client().tag_experiment(experiment_id, key, value)
            replacing = "ON CONFLICT (key, experiment_id) DO UPDATE SET value = excluded.value"
            return self._insert(
                "experiment_tags (key, value, experiment_id)", [(key, value, experiment_id)], replacing
            )

    def search(
        self,
        experiment_ids: Sequence[str],
        tags: Mapping[str, str],
        only_running: bool = False,
        deleted_too: bool = False,
    ) -> list[Run]:
        terms = [f"experiment_id IN ({', '.join(str(int(each)) for each in experiment_ids)})"]
        terms += ["run_uuid IN (SELECT run_uuid FROM tags WHERE key = ? AND value = ?)"] * len(tags)
        terms += ["status = 'RUNNING'"] if only_running else []
        terms += [] if deleted_too else [_ACTIVE]
        return self._runs(" AND ".join(terms), *chain.from_iterable(tags.items()))

    def run(self, run_id: str) -> Run | None:
        return next(iter(self._runs("run_uuid = ?", run_id)), None)

    def history(self, run_id: str, metric: str) -> list[tuple[int, float]]:
        # Left to itself, SQLite may scan this metric of every run.
        rows = self._select(
            "SELECT step, value, is_nan FROM metrics INDEXED BY index_metrics_run_uuid_key_step "
            "WHERE run_uuid = ? AND key = ? ORDER BY timestamp, step, value",
            run_id,
            metric,
        )
        return [(step, math.nan if is_nan else value) for step, value, is_nan in rows]

    def create_run(
        self, experiment_id: str, name: str, tags: Mapping[str, str], start_time: int | None = None
    ) -> str:
        with self._writing():
            location = self._location(experiment_id)
            if not (location and local_path(location) and name and _fit(tags, LONGEST_TAG)):
                return self._client().create_run(experiment_id, name, tags, start_time)
            run_id = uuid.uuid4().hex
            self._database.execute(
                "INSERT INTO runs (run_uuid, name, start_time, artifact_uri, experiment_id, status, "
                "lifecycle_stage, user_id, source_type, source_name, entry_point_name, source_version) "
                "VALUES (?, ?, ?, ?, ?, 'RUNNING', 'active', 'unknown', 'UNKNOWN', '', '', '')",
                [
                    run_id,
                    name,
                    _now() if start_time is None else start_time,
                    f"{location.removesuffix('/')}/{run_id}/artifacts",
                    experiment_id,
                ],
            )
            self._set_tags(run_id, {**tags, "mlflow.runName": name})
            return run_id

    def log(
        self, run_id: str, points: Sequence[Point], params: Mapping[str, str], tags: Mapping[str, str]
    ) -> None:
        if not (points or params or tags):
            return None
        if not (_are_plain(points) and _fit(params, LONGEST_PARAMETER) and _fit(tags, LONGEST_TAG)):
            return self._client().log(run_id, points, params, tags)
        with self._writing_to(run_id):
            had = dict(self._select("SELECT key, value FROM params WHERE run_uuid = ?", run_id))
            if any(had.get(key, value) != value for key, value in params.items()):
                return self._client().log(run_id, points, params, tags)
            new = [(key, value, run_id) for key, value in params.items() if key not in had]
            self._insert("params (key, value, run_uuid)", new)
            rows = _rows(points, run_id)
            self._insert(f"metrics {_POINT_COLUMNS}", rows, "ON CONFLICT DO NOTHING")
            self._insert(f"latest_metrics {_POINT_COLUMNS}", _latest(rows), _IF_LATER)
            return self._set_tags(run_id, tags)

    def reopen_run(self, run_id: str) -> None:
        with self._writing_to(run_id):
            self._database.execute("UPDATE runs SET status = 'RUNNING' WHERE run_uuid = ?", [run_id])

    def end_run(self, run_id: str, status: str = "FINISHED", end_time: int | None = None) -> None:
        with self._writing_to(run_id):
            self._database.execute(
                "UPDATE runs SET status = ?, end_time = ? WHERE run_uuid = ?",
                [status, _now() if end_time is None else end_time, run_id],
            )

    def delete_run(self, run_id: str) -> None:
        with self._writing():
            # MLflow deletes a run's assessments with it.
            if self._select("SELECT 1 FROM assessments WHERE instr(assessment_metadata, ?)", run_id):
                self._client().delete_run(run_id)
                return
            self._database.execute(
                "UPDATE runs SET lifecycle_stage = 'deleted', deleted_time = ? WHERE run_uuid = ?",
                [_now(), run_id],
            )

    def files(self, run_id: str) -> set[str]:
        if place := self._artifacts(run_id):
            return {path.name for path in place.glob("[!.]*")}
        return self._client().files(run_id)

    def download(self, run_id: str, name: str) -> bytes:
        place = self._artifacts(run_id)
        return (place / name).read_bytes() if place else self._client().download(run_id, name)

    def upload(self, run_id: str, files: Mapping[str, bytes]) -> None:
        if place := self._artifacts(run_id):
            for name, content in files.items():
                write_atomically(place / name, content)
        else:
            self._client().upload(run_id, files)

    def upload_folder(self, run_id: str, folder: Path, name: str) -> None:
        if place := self._artifacts(run_id):
            shutil.copytree(folder, place / name, dirs_exist_ok=True)
        else:
            self._client().upload_folder(run_id, folder, name)

    def _client(self) -> Backend:
        self._database.commit()  # or the client would wait for this connection's lock
        return self._open_client()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self.batch():
            if not self._database.in_transaction:
                self._database.execute("BEGIN IMMEDIATE")
                if not schema.is_known(self._database):
                    raise StoreError("Its database has been migrated since it was opened.")
            yield

    @contextmanager
    def _writing_to(self, run_id: str) -> Iterator[None]:
        with self._writing():
            if not self._select(f"SELECT 1 FROM runs WHERE run_uuid = ? AND {_ACTIVE}", run_id):
                raise Rejection(f"The run {run_id} has been deleted.")
            yield

    def _select(self, query: str, *values: str) -> list[Any]:
        return self._database.execute(query, values).fetchall()

    def _insert(self, table: str, rows: Sequence[tuple[object, ...]], on_conflict: str = "") -> None:
        """Many rows a statement: `executemany` gives up the interpreter's lock, and waits, at each row."""
        width = len(rows[0]) if rows else 1
        blanks = f"({','.join('?' * width)})"
        for some in batched(rows, _MOST_VARIABLES // width, strict=False):
            statement = f"INSERT INTO {table} VALUES {','.join([blanks] * len(some))} {on_conflict}"
            self._database.execute(statement, list(chain.from_iterable(some)))

    def _set_tags(self, run_id: str, tags: Mapping[str, str]) -> None:
        rows = [(key, value, run_id) for key, value in tags.items()]
        replacing = "ON CONFLICT (key, run_uuid) DO UPDATE SET value = excluded.value"
        self._insert("tags (key, value, run_uuid)", rows, replacing)

    def _experiments(self, where: str, *values: str) -> list[Experiment]:
        rows = self._select(
            "SELECT experiment_id, name, lifecycle_stage, creation_time FROM experiments "
            f"WHERE {where} ORDER BY creation_time DESC, experiment_id",
            *values,
        )
        tags = "SELECT key, value FROM experiment_tags WHERE experiment_id = ?"
        return [
            Experiment(str(number), name, stage == "deleted", made or 0, dict(self._select(tags, number)))
            for number, name, stage, made in rows
        ]

    def _location(self, experiment_id: str) -> str | None:
        """Of its artifacts, unless it has been deleted."""
        query = f"SELECT artifact_location FROM experiments WHERE experiment_id = ? AND {_ACTIVE}"
        return next((location for (location,) in self._select(query, experiment_id)), None)

    def _runs(self, where: str, *values: str) -> list[Run]:
        of_these = f"WHERE run_uuid IN (SELECT run_uuid FROM runs WHERE {where})"
        with _one_moment(self._database):
            rows = self._select(
                "SELECT run_uuid, experiment_id, status, start_time, lifecycle_stage, artifact_uri FROM runs "
                f"WHERE {where} ORDER BY start_time, run_uuid",
                *values,
            )
            tags = self._select(f"SELECT run_uuid, key, value FROM tags {of_these}", *values)
            latest = self._select(
                f"SELECT run_uuid, key, value, is_nan FROM latest_metrics {of_these}", *values
            )
        runs = {
            run_id: Run(run_id, str(experiment), status, started, stage == "deleted", place, {}, {})
            for run_id, experiment, status, started, stage, place in rows
        }
        for run_id, key, value in tags:
            runs[run_id].tags[key] = value
        for run_id, key, value, is_nan in latest:
            runs[run_id].metrics[key] = math.nan if is_nan else value
        return list(runs.values())

    def _artifacts(self, run_id: str) -> Path | None:
        found = self._select("SELECT artifact_uri FROM runs WHERE run_uuid = ?", run_id)
        return local_path(found[0][0]) if found else None


@contextmanager
def _one_moment(connection: sqlite3.Connection) -> Iterator[None]:
    """No other process writes between the queries inside."""
    if connection.in_transaction:
        yield
        return
    with connection:
        connection.execute("BEGIN")
        yield


def _now() -> int:
    return int(time.time() * 1000)


def _fit(texts: Mapping[str, str], longest: int) -> bool:
    return all(stored_name(key) == key and len(text) <= longest for key, text in texts.items())


def _are_plain(points: Sequence[Point]) -> bool:
    if not points:
        return True
    names, values, times, steps = zip(*points, strict=True)
    return (
        all(stored_name(name) == name for name in set(names))
        and set(map(type, values)) <= {float, int}
        and set(map(type, times + steps)) == {int}
        and min(times) >= 0
    )


def _rows(points: Sequence[Point], run_id: str) -> list[_Row]:
    return [
        (name, step, at, float(value), False, run_id)
        if math.isfinite(value)
        else (name, step, at, *_as_finite(value), run_id)
        for name, value, at, step in points
    ]


def _as_finite(value: float) -> tuple[float, bool]:
    """MLflow keeps NaN as a flagged 0, and infinity as the largest float."""
    return (0.0, True) if math.isnan(value) else (math.copysign(sys.float_info.max, value), False)


def _latest(rows: Sequence[_Row]) -> list[_Row]:
    """Of each metric: by step, then time, then value, and the first among equals."""
    latest: dict[str, _Row] = {}
    for row in rows:
        best = latest.setdefault(row[0], row)
        if row[1] >= best[1] and row[1:4] > best[1:4]:
            latest[row[0]] = row
    return list(latest.values())
