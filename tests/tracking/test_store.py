import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from commands import TINY, assert_store_holds, client, command, folder_bits, rewrite, seeded_runs
from mlflow.store.tracking.abstract_store import AbstractStore
from sqlalchemy import Engine, event

import trpo_lab
from trpo_lab.cli.run import run
from trpo_lab.cli.status import show_status
from trpo_lab.errors import SweepFailed, UserError
from trpo_lab.tracking import client as client_module
from trpo_lab.tracking.reader import Reader
from trpo_lab.tracking.store import Store
from trpo_lab.tracking.stored_run import find_run
from trpo_lab.tracking.sync import sync
from trpo_lab.tracking.tracker import Tracker
from trpo_lab.tracking.workspace import Workspace
from trpo_lab.tracking.writer import Writer, end_abandoned_runs


@pytest.mark.more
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


def test_every_page_of_runs_is_read(copied, through_client, monkeypatch):
    monkeypatch.setattr(client_module, "_PAGE", 2)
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
    (sent,) = seeded_runs(client(copied), "half")
    assert sent.info.status == "RUNNING"

    lock = Workspace().folder(planned.identity).claim()
    end_abandoned_runs(store)
    assert client(copied).get_run(sent.info.run_id).info.status == "RUNNING"
    lock.release()
    end_abandoned_runs(store)
    assert client(copied).get_run(sent.info.run_id).info.status == "KILLED"

    (path / "iterations.jsonl").write_text(whole)
    Writer(store, "half").send_run(planned)
    assert_store_holds(client(copied), {planned.identity: expected}, "half")
    assert (seeded_runs(client(copied), "half")[0].info.run_id == sent.info.run_id) == same_numbers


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
    assert_store_holds(client(copied), {planned.identity: expected}, "moved")


def test_points_are_never_left_to_mlflows_background_queue(copied, through_client, monkeypatch):
    monkeypatch.setenv("MLFLOW_ENABLE_ASYNC_LOGGING", "true")
    monkeypatch.setattr(AbstractStore, "log_batch_async", lambda *_, **__: pytest.fail("queued"))
    store, runs = Store(Workspace()), Workspace().sweeps()[0].runs
    writer = Writer(store, "at once")
    for planned in runs:
        writer.send_run(planned)
    writer.summarise(runs)
    assert_store_holds(client(copied), folder_bits(copied), "at once")


@pytest.mark.more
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
    assert "abacus" not in output and "the record was altered" in output
    description = json.loads((path / "run.json").read_text())
    (path / "run.json").write_text(json.dumps(description | {"promise": "same hardware"}))
    output = command(copied, "reproduce", path.name, code=1, env={"MKL_CBWR": "COMPATIBLE"})
    assert "hardware: cpu was abacus" in output
    assert "hardware: MKL_CBWR was absent and is now COMPATIBLE" in output


def test_reading_a_curve_does_not_scan_the_other_runs(copied, through_client):
    store, queries = Store(Workspace()), []
    run_id = seeded_runs(client(copied))[0].info.run_id

    def note(connection, cursor, statement, parameters, *_):
        queries.append((statement, parameters))

    event.listen(Engine, "before_cursor_execute", note)
    assert store.history(run_id, "train/return")
    event.remove(Engine, "before_cursor_execute", note)
    ((query, parameters),) = (each for each in queries if "FROM metrics" in each[0])
    with closing(sqlite3.connect(copied / "mlflow.db")) as database:
        plan = str(database.execute(f"EXPLAIN QUERY PLAN {query}", parameters).fetchall())
    assert "run_uuid=? AND key=?" in plan


def score_1234(metrics):
    if "eval/return" in metrics:
        metrics["eval/return"] = 1234.0


@pytest.mark.more
def test_runs_that_are_trained_again_replace_their_earlier_numbers(copied):
    true = [folder.result().final for folder in Workspace().folders()]
    first, *others = Workspace().folders()
    rewrite(first, score_1234)
    client(copied).rename_experiment("1", "before")
    run([*TINY, "seed=range(3)"])
    before = {each.identity: each for each in Reader().runs("trpo-lab")}
    assert before[first.identity].metrics["eval/return"] == 1234

    shutil.rmtree(copied / "multirun/runs")
    run([*TINY, "seed=range(3)", "workers=1"])
    store = client(copied)
    assert_store_holds(store, folder_bits(copied))
    after = {each.data.tags["trpo_lab.identity"]: each for each in seeded_runs(store)}
    assert all(after[each.identity].info.run_id == before[each.identity].run_id for each in others)
    parent = store.get_run(after[first.identity].data.tags["mlflow.parentRunId"])
    assert parent.data.metrics["seeds/eval/return/mean"] == pytest.approx(sum(true) / 3)


@pytest.mark.parametrize("logged_by_first_version", [False, True])
def test_reading_follows_a_folder_that_another_experiment_trained_again(copied, logged_by_first_version):
    for each in seeded_runs(client(copied)) if logged_by_first_version else ():
        client(copied).delete_tag(each.info.run_id, "trpo_lab.content")
    reader, database = Reader(), (copied / "mlflow.db").read_bytes()
    assert len(reader.runs("trpo-lab")) == 3
    assert (copied / "mlflow.db").read_bytes() == database

    rewrite(Workspace().folders()[0], score_1234)
    assert [each.metrics["eval/return"] for each in Reader().runs("trpo-lab")].count(1234) == 1
    assert_store_holds(client(copied), folder_bits(copied))


def test_a_run_whose_second_training_fails_loses_its_first_score(copied):
    for folder in Workspace().folders():
        folder.keep_records(0)
        folder.fail("out of memory")
    sync(print)
    assert [each.status for each in Reader().runs("trpo-lab")] == ["failed"] * 3
    parent = client(copied).get_run(seeded_runs(client(copied))[0].data.tags["mlflow.parentRunId"])
    assert "seeds/eval/return/mean" not in parent.data.metrics


def test_names_and_settings_past_mlflows_limits_read_back_whole(copied):
    odd = {"kl(old‖new)": 1.0, "kl[old‖new]": 2.0, "a//b": 3.0, "../up": 4.0, "x" * 300: 5.0, "": 6.0}
    folder, (record,) = Workspace().folders()[0], Workspace().sweeps()
    rewrite(folder, lambda metrics: metrics.update(odd))
    planned = next(each for each in record.runs if each.identity == folder.identity)
    planned.settings["env.kwargs.map[0]"] = "F" * 20_000
    Workspace().save_sweep(record)
    sync(print)
    (tracked,) = (each for each in Reader().runs("trpo-lab") if each.identity == folder.identity)
    assert odd.items() <= tracked.metrics.items()
    assert tracked.settings == planned.settings
    assert Reader().history(tracked.run_id, "kl(old‖new)") == folder.curve("kl(old‖new)")
    assert find_run(tracked.run_id).points() == find_run(folder.identity).points()


def test_a_run_that_mlflow_rejects_keeps_no_other_back(copied, empty_database):
    shutil.copy(empty_database, copied)
    rejected = Workspace().folder(Workspace().sweeps()[0].runs[0].identity)
    rewrite(rejected, lambda metrics: metrics.update(note="text"))
    with pytest.raises(SweepFailed, match=f"rejects 1 of these runs.*{rejected.identity}.*text"):
        sync(print)
    assert sorted(each.status for each in Reader().runs("trpo-lab")) == ["finished", "finished", "unfinished"]


def test_a_renamed_experiment_keeps_its_runs(copied):
    client(copied).rename_experiment("1", "paper")
    run([*TINY, "seed=0"])
    assert sorted(set(trpo_lab.load("paper", sweep="latest").seed)) == [0, 1, 2]
    sync(print)
    assert [len(Reader().runs(name)) for name in ("paper", "trpo-lab")] == [3, 1]
    assert [record.experiment for record in Workspace().sweeps()] == ["paper", "trpo-lab"]


def test_an_experiment_can_be_renamed_during_a_sweep(copied):
    (record,) = Workspace().sweeps()
    tracker = Tracker(Workspace(), "trpo-lab", print)
    try:
        tracker.send_sweep(record)
        tracker.flush([])
        client(copied).rename_experiment("1", "paper")
        (copied / "multirun/.tracker").write_text("another command's turn")
        tracker.flush(record.runs)
    finally:
        tracker.close()
    assert (tracker.experiment, Reader().experiments()) == ("paper", ["paper"])
    assert client(copied).get_experiment_by_name("trpo-lab") is None


@pytest.mark.parametrize("by_uri", [False, True])
def test_a_deleted_experiment_is_refused_before_any_training(here, monkeypatch, by_uri):
    client(here).delete_experiment(client(here).create_experiment("trpo-lab"))
    if by_uri:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{here}/mlflow.db")
    with pytest.raises(UserError, match="was deleted in MLflow"):
        run([*TINY, "seed=0"])
    assert not (here / "multirun/runs").exists()
    assert Workspace().sweeps() == []


@pytest.mark.parametrize(
    "damage",
    [lambda whole: b"text" * 100, lambda whole: whole[: len(whole) // 2], None],
    ids=["no database", "cut short", "one table overwritten"],
)
def test_a_damaged_database_gets_its_remedy_and_is_left_as_it_is(copied, damage):
    path = copied / "mlflow.db"
    if damage:
        content = damage(path.read_bytes())
    else:
        with closing(sqlite3.connect(path)) as database:
            query = "SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = 'runs'"
            page, size = database.execute(query).fetchone()
        content = bytearray(path.read_bytes())
        content[(page - 1) * size : page * size] = b"\xff" * size
    path.write_bytes(content)
    for act in (trpo_lab.load, lambda: sync(print), lambda: run([*TINY, "seed=0"])):
        with pytest.raises(UserError, match=rf"{path} is damaged .* `trpo-lab sync` rebuilds it"):
            act()
    assert path.read_bytes() == content


def test_a_folder_may_have_any_name(trained, tmp_path, monkeypatch):
    folder = shutil.copytree(trained, tmp_path / "données 実験 100%41 #1?")
    monkeypatch.chdir(folder)
    assert len(trpo_lab.load(sweep="latest").seed.unique()) == 3
    assert list(tmp_path.iterdir()) == [folder]


def test_one_process_writes_to_each_copy_of_a_folder_in_turn(trained, through_client, tmp_path, monkeypatch):
    (tmp_path / "page").mkdir()
    (tmp_path / "page/report.html").touch()
    for name in ("first", "second"):
        monkeypatch.chdir(shutil.copytree(trained, tmp_path / name))
        Reader().save_report(Workspace().sweeps()[0], tmp_path / "page")
        assert len(list(Workspace().artifacts.rglob("report.html"))) == 1


def test_without_multirun_each_command_says_what_is_gone(copied, capsys):
    (record,), identity = Workspace().sweeps(), Workspace().folders()[0].identity
    shutil.rmtree(copied / "multirun")
    with pytest.raises(UserError, match="is gone from") as refusal:
        Reader().sweep("trpo-lab")
    assert record.command in str(refusal.value)
    with pytest.raises(UserError, match="If it was deleted or moved"):
        sync(print)
    with pytest.raises(UserError, match="its files are gone"):
        trpo_lab.load_policy(identity)
    with pytest.raises(UserError, match="There is no run 'abc123' in"):
        trpo_lab.load_policy("abc123")
    show_status(None)
    assert "If it was deleted or moved" in capsys.readouterr().out
    assert len(trpo_lab.load().seed.unique()) == 3


def test_sync_puts_lost_artifacts_back(copied):
    run_id = seeded_runs(client(copied))[0].info.run_id
    shutil.rmtree(copied / "multirun/artifacts")
    with pytest.raises(UserError, match="`trpo-lab sync` puts it back"):
        Reader().sweep("trpo-lab")
    sync(print)
    assert trpo_lab.load_policy(run_id).env_id == "CartPole-v1"
    assert len(Reader().sweep("trpo-lab").runs) == 3
