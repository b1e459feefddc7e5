"""The bulk path against MLflow's own client, which is the independent answer."""

import itertools
import math
import re
import shutil
import sqlite3
import time
import uuid
from contextlib import closing
from dataclasses import asdict

import pytest
from commands import TINY, assert_store_holds, client, command, folder_bits, rewrite

from trpo_lab.errors import UserError
from trpo_lab.tracking import schema, tracker
from trpo_lab.tracking.backend import Rejection, StoreError
from trpo_lab.tracking.client import ClientBackend
from trpo_lab.tracking.direct import DirectBackend
from trpo_lab.tracking.notes import Notes
from trpo_lab.tracking.reader import Reader
from trpo_lab.tracking.store import Store
from trpo_lab.tracking.sync import sync
from trpo_lab.tracking.workspace import Workspace
from trpo_lab.tracking.writer import Writer, end_abandoned_runs

AWKWARD = [math.nan, math.inf, -math.inf, -0.0, 5e-324, 0.1 + 0.2, 3, 2**53 + 1]


def sql(path, statement, *values):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement, values).fetchall()


def all_rows(path):
    """As text, which tells 1 from 1.0."""
    tables = [name for (name,) in sql(path, "SELECT name FROM sqlite_master WHERE type = 'table'")]
    return {name: sorted(map(repr, sql(path, f"SELECT * FROM {name}"))) for name in tables}


def all_read(store):
    experiments = store.backend.experiments()
    ids = [each.id for each in experiments]
    runs = store.backend.search(ids, {}, deleted_too=True)
    return {
        "experiments": experiments,
        "runs": [
            asdict(run) | {"tags": sorted(run.tags.items()), "metrics": exactly(run.metrics)} for run in runs
        ],
        "points": [exactly(store.points(run.id)) for run in runs if run.id in (runs[0].id, runs[-1].id)],
        "files": [store.backend.files(run.id) for run in runs],
        "found": [
            [run.id for run in store.backend.search(ids, tags, only_running)]
            for tags in ({}, {"trpo_lab.kind": "run"}, {"trpo_lab.kind": "run", "trpo_lab.outcome": "failed"})
            for only_running in (False, True)
        ],
        "absent": (store.backend.run("0"), store.backend.experiment("absent")),
    }


def exactly(values):
    return sorted((key, value.hex()) for key, value in values.items())


@pytest.fixture
def both_ways(trained, tmp_path, monkeypatch):
    """Acts on an empty store by each path, with the same folder, clock and ids, and compares what is left."""

    def leave(act, backend):
        folder, ids = tmp_path / "données 100%41", itertools.count(1)
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(trained, folder, ignore=shutil.ignore_patterns("artifacts", "mlflow.db"))
        monkeypatch.chdir(folder)
        with monkeypatch.context() as patched:
            patched.setattr(time, "time", lambda: 2e9)
            patched.setattr(uuid, "uuid4", lambda: uuid.UUID(int=next(ids)))
            if backend is ClientBackend:
                patched.setattr(schema, "REVISION", "another")
            store = Store(Workspace(), create=True)
            assert type(store.backend) is backend
            act(store)
        artifacts = [path for path in store.workspace.artifacts.rglob("*") if path.is_file()]
        left = (
            all_rows(folder / "mlflow.db"),
            {path: path.read_bytes() for path in artifacts},
            all_read(store),
        )
        # MLflow keeps its connections, and the next database has this one's path.
        store.through_client().client._tracking_client.store.engine.dispose()
        return left

    def compare(act):
        for ours, mlflows in zip(leave(act, DirectBackend), leave(act, ClientBackend), strict=True):
            assert ours == mlflows

    return compare


@pytest.mark.more
def test_a_sweep_with_every_turn_of_events_leaves_the_same_rows(both_ways):
    def act(store):
        (record,) = store.workspace.sweeps()
        resumed, replaced, failed = (store.workspace.folder(run.identity) for run in record.runs)
        whole = (resumed.path / "iterations.jsonl").read_text()
        (resumed.path / "iterations.jsonl").write_text("".join(whole.splitlines(keepends=True)[:3]))

        def send():
            writer = Writer(store, "l'expérience")
            writer.send_sweep(record)
            for run in record.runs:
                writer.send_run(run)
            writer.summarise(record.runs)
            writer.show_mean_curves(record)

        send()
        end_abandoned_runs(store)
        (resumed.path / "iterations.jsonl").write_text(whole)
        rewrite(
            replaced, lambda metrics: metrics.update({"kl(old‖new)": math.inf, "policy/entropy": math.nan})
        )
        failed.keep_records(0)
        failed.fail("out of memory")
        send()
        sweep = store.sweep_run(store.experiment("l'expérience").id, record.id)
        store.backend.upload_folder(sweep.id, store.workspace.output / "sweeps", "report")
        Notes(store, sweep.experiment_id).link_report(record, sweep.id)
        if isinstance(store.backend, DirectBackend):
            assert store.through_client.cache_info().misses == 0

    both_ways(act)


def test_awkward_values_leave_the_same_rows(both_ways):
    def act(store):
        backend = store.backend
        run = backend.create_run(store.experiment("odd", create=True).id, "'); --", {"note": "a\0'%?"}, 5)
        pairs = list(enumerate(itertools.permutations(AWKWARD[:6], 2)))
        backend.log(run, [(f"tie/{n}", x, 7, 1) for n, pair in pairs for x in pair], {}, {})
        for turn in (0, 1):
            backend.log(run, [(f"later/{n}", pair[turn], 7, 1) for n, pair in pairs], {"same": "é"}, {})
        backend.log(run, [(f"value/{n}", x, 0, -1) for n, x in enumerate(AWKWARD)], {"empty": ""}, {})
        order = [("order", 1.0, 5, 9), ("order", 2.0, 6, 8), ("order", 0.0, 6, 9), ("order", 0.0, 6, 9)]
        backend.log(run, order, {}, {"note": "replaced"})
        backend.log(run, [*order, ("order", 9.0, 9, 0)], {"fits": "x" * 6000}, {"fits": "x" * 8000})
        backend.log(run, [("many", step / 7, step, step) for step in range(400)], {}, {})
        backend.log(run, [("flag", True, 1, 1)], {}, {})
        backend.log(run, [], {"long": "x" * 6001}, {})
        backend.log(run, [], {}, {"long": "x" * 8001})
        for points, params in [
            ([("text", "a", 1, 1)], {}),
            ([("early", 1.0, -1, 1)], {}),
            ([], {"same": "e"}),
        ]:
            with pytest.raises(Rejection):
                backend.log(run, points, params, {})
        backend.end_run(run, "FAILED", 9)
        backend.reopen_run(run)
        backend.delete_run(run)
        for change in (backend.end_run, backend.reopen_run, lambda run: backend.log(run, order, {}, {})):
            with pytest.raises(Rejection):
                change(run)

    both_ways(act)


@pytest.mark.more
def test_the_empty_database_is_the_one_that_mlflow_makes(tmp_path, monkeypatch):
    """After an upgrade of MLflow, see CONTRIBUTING.md."""

    def definitions(path):
        # Alembic gives a table's constraints in an order that changes from one process to the next.
        found = sql(path, "SELECT name, sql FROM sqlite_master")
        return {
            name: sorted(line.strip(", \t") for line in (text or "").splitlines()) for name, text in found
        }

    assert schema.installed_migrations() == schema.MIGRATIONS
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(time, "time", lambda: 2e9)
    ours = Store(Workspace(), create=True).workspace.database.rename("ours.db")
    monkeypatch.setattr(schema, "MIGRATIONS", "a later MLflow's")
    monkeypatch.delattr(schema, "write_empty")
    mlflows = Store(Workspace(), create=True).workspace.database
    assert definitions(ours) == definitions(mlflows)
    assert all_rows(ours) == all_rows(mlflows)


@pytest.mark.more
def test_a_sweep_and_its_report_never_import_mlflow(tmp_path):
    output = command(
        tmp_path, "run", *TINY, "seed=range(2)", "report=true", env={"PYTHONPROFILEIMPORTTIME": "1"}
    )
    imported = set(re.findall(r"^import time:.*\| +(\w+)", output, re.MULTILINE))
    assert "sqlite3" in imported
    assert not imported & {"mlflow", "sqlalchemy", "alembic"}
    assert_store_holds(client(tmp_path), folder_bits(tmp_path))


def test_a_database_of_another_revision_is_left_to_mlflow(copied):
    store, run_id = Store(Workspace()), Reader().runs("trpo-lab")[0].run_id
    sql(copied / "mlflow.db", "UPDATE alembic_version SET version_num = 'f00d'")
    before = all_rows(copied / "mlflow.db")
    with pytest.raises(StoreError, match="migrated since it was opened"):
        store.tag(run_id, "late", "write")
    with pytest.raises(UserError, match=r"found version f00d.*mlflow db upgrade"):
        Reader()
    assert all_rows(copied / "mlflow.db") == before


def test_which_uris_are_opened_directly(here):
    uris = ["sqlite:///mlflow.db", f"sqlite:///{here}/mlflow.db", f"sqlite:///{here}/mlflow.db?timeout=5"]
    backends = [type(Store(Workspace(), uri).backend) for uri in uris]
    assert backends == [DirectBackend, DirectBackend, ClientBackend]


def test_a_database_named_by_uri_keeps_its_artifacts_where_mlflow_puts_them(
    copied, empty_database, monkeypatch
):
    (copied / "other").mkdir()
    shutil.copy(empty_database, copied / "other")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{copied}/other/mlflow.db")
    sync(print)
    store, run = client(copied / "other"), Reader().runs("trpo-lab")[0]
    assert_store_holds(store, folder_bits(copied))
    assert store.get_run(run.run_id).info.artifact_uri == f"{copied}/mlruns/1/{run.run_id}/artifacts"
    assert len(store.list_artifacts(run.run_id)) == 3


@pytest.mark.parametrize("failing", ["log", "end_run"])
def test_a_batch_that_fails_is_sent_again_whole(copied, empty_database, monkeypatch, failing):
    shutil.copy(empty_database, copied)
    calls, works = itertools.count(), getattr(DirectBackend, failing)

    def fail_once(*arguments):
        works(*arguments)
        if next(calls) == 2:
            raise sqlite3.OperationalError("disk I/O error")

    monkeypatch.setattr(DirectBackend, failing, fail_once)
    monkeypatch.setattr(tracker, "_RETRY_SECONDS", 0)
    monkeypatch.setattr(tracker, "_BATCH_SECONDS", 1000)
    said = []
    sync(said.append)
    assert "disk I/O error" in said[0]
    assert_store_holds(client(copied), folder_bits(copied))
