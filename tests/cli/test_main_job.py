"""The README's command at full size, and the commands that use what it leaves."""

import json
import re
import shutil
import subprocess
import sys
import urllib.request

import gymnasium
import numpy as np
import pytest
from commands import (
    ROOT,
    assert_store_holds,
    client,
    command,
    folder_bits,
    free_port,
    seeded_runs,
    serving,
    start,
)
from PIL import Image
from scipy.stats import trim_mean

import trpo_lab


@pytest.mark.more
def test_the_main_job_and_what_follows_it(tmp_path, monkeypatch):
    folder = tmp_path / "my runs"
    folder.mkdir()
    arguments = [sys.executable, ROOT / "src/run.py", "-m", "variant=trpo,clip,penalty"]
    output = subprocess.run(arguments, cwd=folder, capture_output=True, text=True, check=True).stdout
    store = client(folder)
    runs = seeded_runs(store)
    assert_store_holds(store, folder_bits(folder))
    assert len(runs) == 30
    assert re.search(r"\d+/30 runs +ETA", output) and "\x1b" not in output
    check_learning_inside_the_region(store, runs)
    check_the_parent(store, runs)

    report = folder / re.search(r"Report: (.*)", output)[1]
    arms = json.loads(report.with_suffix(".json").read_text())["arms"]
    assert [arm["runs"] for arm in arms] == [10, 10, 10]

    monkeypatch.chdir(folder)
    run_id = runs[0].info.run_id
    assert command(folder, "reproduce", run_id).startswith("Identical: 49 iterations")
    assert re.search(r"trpo-lab\W+30\W+0\W+0\W+0\W+0", command(folder, "status"))
    check_the_policy(folder, run_id, runs[0].data.metrics["eval/return"])
    frame = trpo_lab.train("variant=clip seed=range(2) report=false")
    assert frame.eval_return.notna().sum() == 2
    shutil.rmtree(folder / "multirun/runs")
    assert trpo_lab.load("trpo-lab").groupby("arm").seed.nunique().tolist() == [10, 10, 10]


def check_learning_inside_the_region(store, runs):
    for variant in ("trpo", "clip", "penalty"):
        found = store.search_runs([runs[0].info.experiment_id], f"params.variant = '{variant}'")
        scores = [run.data.metrics["eval/return"] for run in found if "seed" in run.data.params]
        assert len(scores) == 10
        assert trim_mean(scores, 0.25) >= 475
    for run in runs:
        moved, allowed = (
            store.get_metric_history(run.info.run_id, f"update/{name}") for name in ("kl", "delta")
        )
        radius = {point.step: point.value for point in allowed}
        assert len(moved) >= 20
        assert all(point.value <= radius[point.step] for point in moved)


def check_the_parent(store, runs):
    parent = store.get_run(runs[0].data.tags["mlflow.parentRunId"])
    children = [run for run in runs if run.data.tags["mlflow.parentRunId"] == parent.info.run_id]
    assert sorted(int(run.data.params["seed"]) for run in children) == list(range(10))
    assert "seed" not in parent.data.params

    def first(run, metric):
        return min(store.get_metric_history(run.info.run_id, metric), key=lambda point: point.step).value

    expected = np.mean([first(run, "train/return") for run in children])
    assert first(parent, "seeds/train/return/mean") == pytest.approx(expected)


def check_the_policy(folder, run_id, logged):
    output = command(folder, "evaluate", run_id, "--episodes", "5", "--gif", "pole.gif")
    assert float(re.search(r"mean return (\S+)", output)[1]) == pytest.approx(logged, rel=0.1)
    assert Image.open(folder / "pole.gif").n_frames > 20
    env = gymnasium.make("CartPole-v1")
    assert trpo_lab.load_policy(run_id)(env.reset(seed=0)[0]) in env.action_space


@pytest.mark.more
def test_ui_serves_this_folders_store_on_loopback(here):
    client(here).create_experiment("only-here")
    port = free_port()
    with serving(start(here, "ui", "--port", str(port)), port):
        address = f"http://127.0.0.1:{port}/api/2.0/mlflow/experiments/get-by-name?experiment_name=only-here"
        assert json.load(urllib.request.urlopen(address))["experiment"]["name"] == "only-here"
        assert "Choose another with --port" in command(here, "ui", "--port", str(port), code=2)
