"""Descriptions and the saved view, as MLflow's client reads them. tests/browser shows them in the UI."""

import json
import re
from dataclasses import replace

import pytest
from commands import client, seeded_runs

from trpo_lab.tracking import mean_curves, ui
from trpo_lab.tracking.notes import Notes
from trpo_lab.tracking.reader import Reader
from trpo_lab.tracking.store import Store
from trpo_lab.tracking.sync import sync
from trpo_lab.tracking.workspace import Workspace

NOTE = "mlflow.note.content"


def report_again(folder, sweep_id):
    """A later sweep of the same runs, with its report. Returns its MLflow run."""
    record = replace(Workspace().sweeps()[0], id=sweep_id)
    Workspace().save_sweep(record)
    sync(print)
    (folder / "page").mkdir(exist_ok=True)
    (folder / "page/report.html").touch()
    Reader().save_report(record, folder / "page")
    (run,) = client(folder).search_runs(["1"], f"tags.`trpo_lab.sweep` = '{sweep_id}'")
    return run.info.run_id


@pytest.mark.more
def test_a_description_links_to_the_first_report_that_exists_and_an_edited_one_stays(copied):
    store = client(copied)
    edited, of_0_1, plain = (run.info.run_id for run in seeded_runs(store))
    parent = store.get_run(plain).data.tags["mlflow.parentRunId"]
    mine = store.get_run(edited).data.tags[NOTE] + "\n\nThe odd one out."
    store.set_tag(edited, NOTE, mine)
    store.delete_tag(of_0_1, NOTE)
    first = report_again(copied, "30000101")
    report_again(copied, "30000102")
    notes = {run_id: store.get_run(run_id).data.tags[NOTE] for run_id in (edited, of_0_1, plain, parent)}
    assert notes.pop(edited) == mine
    assert all(f"(#/experiments/1/runs/{first}/artifacts/report/report.html?" in x for x in notes.values())
    assert all(f"    trpo-lab reproduce {run_id}\n" in notes[run_id] for run_id in (of_0_1, plain))


def test_a_description_names_the_server_without_its_secrets(here):
    store = Store(Workspace(), "http://me:hunter2@127.0.0.1:1/a $b?token=hunter2")
    assert Notes(store, "1").of_seed("abc", None).splitlines()[-1] == (
        "    MLFLOW_TRACKING_URI='http://127.0.0.1:1/a $b' trpo-lab reproduce abc"
    )


@pytest.mark.parametrize("count", [1, 80, 81, 5000])
def test_the_view_fits_the_column_of_an_experiments_tag(count):
    assert len(mean_curves.view([f"{number:032x}" for number in range(count)])) <= 5000


def test_the_view_follows_a_parent_that_is_replaced(copied):
    store = client(copied)
    store.delete_run(seeded_runs(store)[0].info.run_id)
    before = store.get_run(seeded_runs(store)[0].data.tags["mlflow.parentRunId"])
    sync(print)
    state = json.loads(json.loads(store.get_experiment("1").tags[mean_curves.TAG])["state"])
    (shown,) = store.search_runs(["1"], state["searchFilter"])
    assert shown.data.metrics["seeds/eval/return/count"] == 2
    assert shown.data.tags["mlflow.runColor"] == before.data.tags["mlflow.runColor"]


@pytest.mark.parametrize("has_view", [True, False])
def test_ui_prints_the_experiment_of_the_latest_sweep_and_a_view_only_if_it_exists(
    copied, monkeypatch, capsys, has_view
):
    client(copied).create_experiment("newer, with no sweep")
    if not has_view:
        client(copied).delete_experiment_tag("1", mean_curves.TAG)
    monkeypatch.setattr(ui.os, "execve", lambda *_: None)
    ui.serve(0)
    query = re.search(r"/#/experiments/1/runs\?(\S+)", capsys.readouterr().out)[1]
    assert ("viewStateShareKey" in query) == has_view
