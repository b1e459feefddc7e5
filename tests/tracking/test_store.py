import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from commands import TINY, assert_store_holds, client, command, folder_bits, seeded_runs
from mlflow.store.tracking.abstract_store import AbstractStore
from sqlalchemy import Engine, event

import trpo_lab
from trpo_lab.cli.run import run
from trpo_lab.errors import UserError
from trpo_lab.tracking import store as store_module
from trpo_lab.tracking.reader import Reader
from trpo_lab.tracking.store import Store
from trpo_lab.tracking.workspace import Workspace
from trpo_lab.tracking.writer import Writer, end_abandoned_runs


@pytest.fixture(scope="module")
def trained(tmp_path_factory, empty_database):
    folder = tmp_path_factory.mktemp("trained")
    shutil.copy(empty_database, folder)
    command(folder, "run", *TINY, "seed=range(3)", "workers=1")
    return folder


@pytest.fixture
def copied(trained, here):
    return shutil.copytree(trained, here, dirs_exist_ok=True)


def test_runs_are_reused_across_sweeps_and_experiments(copied, capsys):
    run([*TINY, "seed=range(2,5)"])
    assert "3 runs: 1 reused, 2 to train" in capsys.readouterr().out
    run([*TINY, "seed=range(5)", "experiment=other"])
    assert "5 runs: 5 reused, 0 to train" in capsys.readouterr().out
    store = client(copied)
    for experiment in ("trpo-lab", "other"):
        assert_store_holds(store, folder_bits(copied), experiment)
        (parent,) = {each.data.tags["mlflow.parentRunId"] for each in seeded_runs(store, experiment)}
        assert [point.value for point in store.get_metric_history(parent, "seeds/eval/return/count")] == [5]


def test_a_copied_folder_uses_its_own_artifacts(copied):
    run_id = Reader().runs("trpo-lab")[0].run_id
    assert str(copied) in client(copied).get_run(run_id).info.artifact_uri
    assert trpo_lab.load_policy(run_id).env_id == "CartPole-v1"
    assert len(Reader().sweep("trpo-lab").runs) == 3


@pytest.mark.parametrize("lost", [["artifacts"], ["artifacts", "sweeps"]])
def test_sync_rebuilds_a_lost_store(copied, empty_database, lost):
    shutil.copy(empty_database, copied)
    for name in lost:
        shutil.rmtree(copied / "multirun" / name)
    assert "3 of its 3 runs" in command(copied, "sync")
    assert_store_holds(client(copied), folder_bits(copied))
    assert len(Reader().sweep("trpo-lab").runs) == 3


def test_a_deleted_run_is_named_and_left_out(copied, capsys):
    deleted = Reader().runs("trpo-lab")[0].run_id
    client(copied).delete_run(deleted)
    run([*TINY, "seed=range(3)", "report=true", "hydra.sweep.dir=out"])
    assert f"restore them in the UI (State: Deleted); the first is {deleted}" in capsys.readouterr().out
    (arm,) = json.loads((copied / "out/report/report.json").read_text())["arms"]
    assert (arm["missing"], len(seeded_runs(client(copied)))) == (1, 2)


def test_a_deleted_experiment_gets_its_remedy(copied):
    store = client(copied)
    store.delete_experiment(store.get_experiment_by_name("trpo-lab").experiment_id)
    with pytest.raises(UserError, match="mlflow experiments restore -x 1"):
        run([*TINY, "seed=range(3)"])


def test_every_page_of_runs_is_read(copied, monkeypatch):
    monkeypatch.setattr(store_module, "_PAGE", 2)
    assert sorted(each.seed for each in Reader().runs("trpo-lab")) == [0, 1, 2]


@pytest.mark.parametrize("same_numbers", [True, False])
def test_a_half_sent_run_is_completed_or_replaced(copied, same_numbers):
    """It is replaced when it began again on other hardware, and so has other numbers."""
    store, planned = Store(Workspace()), Workspace().sweeps()[0].runs[0]
    expected, path = folder_bits(copied)[planned.identity], Workspace().folder(planned.identity).path
    whole = (path / "iterations.jsonl").read_text()
    half = "".join(whole.splitlines(keepends=True)[:3]).replace('"time":1', '"time":2')
    (path / "iterations.jsonl").write_text(
        half if same_numbers else half.replace('entropy":0.', 'entropy":1.')
    )
    Writer(store, "half").send_run(planned)
    (sent,) = seeded_runs(store.client, "half")
    assert sent.info.status == "RUNNING"

    lock = Workspace().folder(planned.identity).claim()
    end_abandoned_runs(store)
    assert store.client.get_run(sent.info.run_id).info.status == "RUNNING"
    lock.release()
    end_abandoned_runs(store)
    assert store.client.get_run(sent.info.run_id).info.status == "KILLED"

    (path / "iterations.jsonl").write_text(whole)
    Writer(store, "half").send_run(planned)
    assert_store_holds(store.client, {planned.identity: expected}, "half")
    assert (seeded_runs(store.client, "half")[0].info.run_id == sent.info.run_id) == same_numbers


@pytest.mark.parametrize("same_numbers", [True, False])
@pytest.mark.parametrize("caught_behind", [True, False])
def test_a_run_that_begins_again_under_one_writer_is_never_spliced(copied, same_numbers, caught_behind):
    """As when a cluster moves it to other hardware, where its checkpoint is of no use."""
    store, planned = Store(Workspace()), Workspace().sweeps()[0].runs[0]
    expected, path = folder_bits(copied)[planned.identity], Workspace().folder(planned.identity).path
    lines = (path / "iterations.jsonl").read_text().splitlines(keepends=True)
    first = "".join(lines[:3]).replace('"time":1', '"time":2')
    states = [first if same_numbers else first.replace('entropy":0.', 'entropy":1.')]
    states += [lines[0]] * caught_behind + ["".join(lines)]
    writer = Writer(store, "moved")
    for state in states:
        (path / "iterations.jsonl").write_text(state)
        writer.send_run(planned)
    assert_store_holds(store.client, {planned.identity: expected}, "moved")


def test_points_are_never_left_to_mlflows_background_queue(copied, monkeypatch):
    monkeypatch.setenv("MLFLOW_ENABLE_ASYNC_LOGGING", "true")
    monkeypatch.setattr(AbstractStore, "log_batch_async", lambda *_, **__: pytest.fail("queued"))
    store, runs = Store(Workspace()), Workspace().sweeps()[0].runs
    writer = Writer(store, "at once")
    for planned in runs:
        writer.send_run(planned)
    writer.summarise(runs)
    assert_store_holds(store.client, folder_bits(copied), "at once")


def test_reproduce_names_the_first_step_that_differs(copied):
    path = Workspace().folders()[0].path
    lines = [json.loads(line) for line in (path / "iterations.jsonl").read_text().splitlines()]
    lines[2]["metrics"]["update/l2"] *= 1 + 1e-15
    (path / "iterations.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    result = json.loads((path / "result.json").read_text())
    (path / "result.json").write_text(
        json.dumps(result | {"hardware": result["hardware"] | {"cpu": "abacus"}})
    )
    output = command(copied, "reproduce", path.name, code=1)
    assert "first at step 333: update/l2" in output
    assert "hardware: cpu was abacus" in output
    output = command(copied, "reproduce", path.name, code=1, env={"MKL_CBWR": "COMPATIBLE"})
    assert "hardware: MKL_CBWR was absent and is now COMPATIBLE" in output


def test_reading_a_curve_does_not_scan_the_other_runs(copied):
    store, queries = Store(Workspace()), []
    run_id = seeded_runs(store.client)[0].info.run_id

    def note(connection, cursor, statement, parameters, *_):
        queries.append((statement, parameters))

    event.listen(Engine, "before_cursor_execute", note)
    assert store.history(run_id, "train/return")
    event.remove(Engine, "before_cursor_execute", note)
    ((query, parameters),) = (each for each in queries if "FROM metrics" in each[0])
    with closing(sqlite3.connect(copied / "mlflow.db")) as database:
        plan = str(database.execute(f"EXPLAIN QUERY PLAN {query}", parameters).fetchall())
    assert "run_uuid=? AND key=?" in plan
