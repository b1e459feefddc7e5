"""Our runs on any metric, and beside other people's."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from fake_tracker import STEPS, FakeTracker
from reading import read_results, scores, write

import trpo_lab
from trpo_lab.cli import reporting as sources
from trpo_lab.cli.commands import app
from trpo_lab.errors import UserError
from trpo_lab.results import api

A, B = "variant=trpo", "variant=clip"


@pytest.fixture
def tracker(monkeypatch):
    """Each run's evaluations lie 10 above its training return."""
    tracker = FakeTracker()
    for module in (api, sources):
        monkeypatch.setattr(module, "open_experiment", lambda name, uri=None: (tracker, "demo"))
    for variant, level, kl in (("trpo", 60, 0.01), ("clip", 40, 0.03)):
        for run in tracker.add({"variant": variant}, [None] * 8):
            tracker.log(run, level + run.seed, noise=0, speed=1000, metrics={"update/kl": [kl] * 50})
            tracker.histories[run.identity]["eval/return"] = [level + run.seed + 10] * 50
            tracker.tracked[run.identity].metrics["eval/return"] += 10
    return tracker


def reported(out, *arguments):
    app(["report", *map(str, arguments), "--out", str(out)], standalone_mode=False)
    data = json.loads((out / "report.json").read_text())
    means = {arm["name"]: arm["environments"]["Toy-v0"]["mean"]["estimate"] for arm in data["arms"]}
    return data, means


def write_sb3_runs(folder, tag, steps=STEPS):
    for seed in range(5):
        rows = "".join(f"{step},{20 + seed}\n" for step in steps)
        write(folder, f"time/total_timesteps,{tag}\n{rows}", f"sb3/seed{seed}/progress.csv")


def test_any_metric_is_loaded_and_compared(tracker):
    frame = trpo_lab.load("demo", metric="update/kl")
    assert frame.groupby("arm")["update/kl"].mean().to_dict() == pytest.approx({A: 0.01, B: 0.03})
    higher, lower = (trpo_lab.compare(frame, A, B, metric="update/kl", better=way) for way in (None, "lower"))
    assert (higher.by, higher.estimate, lower.estimate) == ("rank", -0.5, 0.5)
    assert "final update/kl (lower wins), which averages 0.010 against 0.030" in lower.sentence
    evaluations = trpo_lab.load("demo", metric="eval/return")
    assert evaluations.query("arm == @A and seed == 2")["eval/return"].tolist() == [72] * 50
    verdict = trpo_lab.compare(evaluations, A, B, metric="eval/return", score="mean")
    assert (verdict.by, verdict.estimate) == ("mean", pytest.approx(0.2))
    with pytest.raises(UserError, match="metric="):
        trpo_lab.compare(frame, A, B)
    with pytest.raises(UserError, match="Did you mean 'update/kl'"):
        trpo_lab.load("demo", metric="update/lk")


@pytest.mark.parametrize("score", ["final", "mean"])
def test_our_runs_without_their_evaluations_tie_with_themselves(tracker, score):
    frame = trpo_lab.load("demo").query("arm == @A and (step < 1000 or step % 2000 == 0)")
    bare = frame[["arm", "env", "seed", "step", "return"]].assign(arm="bare")
    assert trpo_lab.compare(pd.concat([frame, bare]), A, "bare", score=score).estimate == pytest.approx(0)


def test_a_frame_is_taken_as_it_is():
    frame = pd.DataFrame({"arm": np.repeat(["Mean", "mean"], 3), "return": [4, 5, 6, 1, 2, 3], "lr": 0.1})
    assert trpo_lab.compare(frame, "Mean", "mean").estimate == 0.5
    with pytest.raises(UserError, match="not numbers"):
        trpo_lab.compare(frame.astype(str), "Mean", "mean")


def test_a_report_on_a_metric_gives_a_diverged_run_no_value(tracker, tmp_path):
    tracker.log(tracker.record.runs[0], 60, status="diverged")
    data, means = reported(tmp_path, "demo", "--metric", "update/kl", "--better", "lower")
    assert (data["metric"], means) == ("update/kl", pytest.approx({A: 0.01, B: 0.03}))
    assert (data["claims"][0]["name"], tracker.saved) == (f"{A} beats {B}", [])
    with pytest.raises(UserError, match="--metric update/kl"):
        scores(tmp_path)
    assert scores(tmp_path, metric="update/kl")[B] == pytest.approx([0.03] * 8)


def test_ours_beside_their_training_curves(tracker, tmp_path, capsys):
    write_sb3_runs(tmp_path / "logs", "rollout/ep_rew_mean")
    arguments = ["--experiment", "demo", "--from", tmp_path / "logs"]
    with pytest.raises(UserError, match="--env Toy-v0"):
        reported(tmp_path / "out", *arguments)
    data, means = reported(tmp_path / "out", *arguments, "--env", "Toy-v0")
    assert means == {A: 63.5, B: 43.5, "sb3": 22}
    assert data["read"][0]["runs"] == 5
    assert "Read SB3 progress, 5 files" in capsys.readouterr().out
    budgets = pd.read_csv(tmp_path / "out/tables/budgets.csv")
    assert set(budgets[["Steps", "Score"]].itertuples(index=False)) == {("10,000", "last tenth of the curve")}
    page = (tmp_path / "out/report.md").read_text()
    command = next(line for line in page.splitlines() if line.strip().startswith("trpo-lab report"))
    assert shlex.split(command)[2:8] == [
        "--experiment",
        "demo",
        "--sweep",
        "s1",
        "--from",
        str(tmp_path / "logs"),
    ]


def test_ours_beside_their_evaluations_on_another_budget(tracker, tmp_path):
    write_sb3_runs(tmp_path / "logs", "eval/mean_reward", 3 * STEPS)
    data, means = reported(
        tmp_path / "out", "--experiment", "demo", "--from", tmp_path / "logs", "--env", "Toy-v0"
    )
    assert means == {A: 73.5, B: 53.5, "sb3": 22}
    assert {claim["verdict"] for claim in data["claims"] if "sb3" in claim["name"]} == {"untestable"}


def test_our_table_of_runs_keeps_its_kind_of_score_and_budget(tracker, tmp_path):
    reported(tmp_path / "first", "demo")
    (run, *_) = read_results([tmp_path / "first"]).runs
    assert (run.final, run.budget, run.reference) == (70, 10_000, 100)
    write_sb3_runs(tmp_path / "logs", "rollout/ep_rew_mean")
    with pytest.raises(UserError, match="only evaluations"):
        read_results([tmp_path / "first/tables/runs.csv", tmp_path / "logs"])


def test_ours_on_a_changed_task_get_no_verdict_against_theirs(tracker, tmp_path):
    tracker.add({"env.kwargs.gravity": 1}, [90] * 5)
    write_sb3_runs(tmp_path / "logs", "rollout/ep_rew_mean")
    data, _ = reported(
        tmp_path / "out", "--experiment", "demo", "--from", tmp_path / "logs", "--env", "Toy-v0"
    )
    untestable = {claim["name"]: claim["verdict"] == "untestable" for claim in data["claims"]}
    assert untestable["variant=trpo env.kwargs.gravity=1 beats sb3"]
    assert not untestable[f"{A} beats sb3"]
