import runpy
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fake_tracker import FakeTracker

from trpo_lab.errors import UserError
from trpo_lab.results import api
from trpo_lab.results.api import load
from trpo_lab.results.tracked import sweep_results
from trpo_lab.verdicts.comparison import compare
from trpo_lab.verdicts.pairwise import judge_scores

SCRIPTS = Path(__file__).parents[2] / "analysis"
A, B = "variant=trpo", "variant=clip"


@pytest.fixture
def tracker(monkeypatch):
    """Two arms whose seeds share much of their luck."""
    tracker = FakeTracker()
    monkeypatch.setattr(api, "open_experiment", lambda name, uri: (tracker, "demo"))
    tracker.add({"variant": "trpo", "policy.hidden": [8]}, [25, 45, 65, 85])
    tracker.add({"variant": "clip", "policy.hidden": [8]}, [20, 40, 60, 80])
    return tracker


def test_load_is_tidy(tracker):
    frame = load("demo")
    assert list(frame.columns[:5]) == ["arm", "env", "seed", "step", "return"]
    assert frame.groupby(["arm", "policy.hidden"]).size().to_dict() == {(A, (8,)): 200, (B, (8,)): 200}
    assert frame["eval_return"].count() == 8


def test_our_own_runs_are_paired_and_others_are_not(tracker):
    levels = np.linspace(20, 80, 10)
    tracker.add({"variant": "pg"}, levels + 5)
    tracker.add({"variant": "ppo"}, levels)
    frame, arms = load("demo"), ("variant=pg", "variant=ppo")
    assert (compare(frame, *arms).by, compare(frame, *arms).other.outcome) == ("mean", "ahead")
    assert compare(frame, *arms, by="rank").estimate == 0.5
    assert compare(frame, *arms, by="rank", paired=False).verdict == "inconclusive"
    assert compare(frame[["arm", "env", "seed", "step", "return"]], *arms).verdict == "inconclusive"


@pytest.mark.parametrize("score", ["final", "mean"])
def test_compare_agrees_with_the_report_on_diverged_and_missing_runs(tracker, score):
    runs = tracker.add({"variant": "pg"}, [30, 30, 30, 30, None])
    tracker.log(runs[0], 30, status="diverged")
    in_report = judge_scores(
        sweep_results(tracker, tracker.record), f"{A} policy.hidden=[8]", "variant=pg", score
    )
    verdict = compare(load("demo", sweep="latest"), f"{A} policy.hidden=[8]", "variant=pg", score=score)
    assert (verdict.estimate, verdict.low, verdict.notes) == (
        in_report.estimate,
        in_report.low,
        in_report.notes,
    )


def test_a_frame_cut_short_is_scored_where_it_ends(tracker):
    early = load("demo").query("step <= 200")
    assert compare(early, A, B).estimate == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize(
    ("rows", "lead"),
    [("step <= 3000", 0), ("step <= 5000", -0.2), ("step > 0", -0.2), ("step % 600 == 0", -0.2)],
    ids=["before", "after", "whole", "thinned"],
)
def test_a_divergence_counts_only_in_a_frame_that_reaches_it(tracker, rows, lead):
    tracker.add({"variant": "pg"}, [80] * 4, noise=0)
    runs = tracker.add({"variant": "ppo"}, [80] * 4, noise=0)
    tracker.log(runs[0], 80, status="diverged", metrics={"train/return": [80] * 20})
    verdict = compare(load("demo").query(rows), "variant=ppo", "variant=pg")
    assert verdict.estimate == pytest.approx(lead)
    assert any("diverged after" in note for note in verdict.notes) == (lead == 0)


def test_a_run_that_stopped_early_is_averaged_up_to_the_cut(tracker):
    tracker.add({"variant": "pg"}, [80] * 2, metrics={"train/return": [0] * 5 + [80] * 45})
    runs = tracker.add({"variant": "ppo"}, [80] * 2, metrics={"train/return": [0] * 5 + [80] * 45})
    tracker.log(runs[0], 80, metrics={"train/return": [0] * 5 + [80] * 3})
    early = load("demo").query("step <= 2000")
    assert compare(early, "variant=ppo", "variant=pg", score="mean").estimate == pytest.approx(0)


def test_runs_of_different_code_are_never_pooled(tracker):
    for run in tracker.record.runs[:4]:
        tracker.log(run, 10, code="beef")
    with pytest.warns(UserWarning, match="different code"):
        frame = load("demo")
    assert set(frame["arm"]) == {f"{A} code=c0de", f"{A} code=beef", B}


def test_a_frame_of_plain_scores():
    frame = pd.DataFrame(
        {"arm": np.repeat(["a", "b"], 5), "seed": [*range(5)] * 2, "return": [*range(9, 14), *range(1, 6)]}
    )
    assert (compare(frame, "a", "b").verdict, compare(frame, "a", "b").by) == ("supported", "rank")
    assert compare(frame.assign(floor=0, reference=16), "a", "b").estimate == 0.5
    assert compare(frame, "a", "b", by="mean").verdict == "untestable"
    assert compare(frame.set_index(["arm", "seed"]), "b", "a").verdict == "refuted"
    for arguments, options, message in [
        ((frame, "a", "bb"), {}, "Did you mean 'b'"),
        ((frame, "a", "a"), {}, "Both arms"),
        ((frame, "a", "b"), {"margin": float("nan")}, "above 0"),
        ((frame, "a", "b"), {"score": "best"}, "'final' or 'mean'"),
        ((frame, "a", "b"), {"by": "median"}, "'mean' or 'rank'"),
        ((frame, "a", "b"), {"by": "rank", "margin": 3}, "under 0.5"),
        ((frame.iloc[:0], "a", "b"), {}, "no rows"),
        ((pd.concat([frame, frame]), "a", "b"), {}, "row 11 has the same"),
    ]:
        with pytest.raises(UserError, match=message):
            compare(*arguments, **options)


def run_script(name, monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    return runpy.run_path(str(SCRIPTS / name))


def test_the_claims_script(tracker, monkeypatch, tmp_path):
    found = run_script("claims.py", monkeypatch, "demo", B, "--out", tmp_path / "figure.svg")
    assert found["verdicts"][["claim", "verdict"]].to_numpy().tolist() == [[f"{A} beats {B}", "inconclusive"]]
    assert found["verdicts"]["estimate"][0] == pytest.approx(0.05, abs=0.01)
    assert (tmp_path / "figure.svg").exists()


def test_the_claims_script_keeps_one_unit_where_a_task_has_no_preset(tracker, monkeypatch, tmp_path):
    tracker.record.runs = []
    for variant, levels in (
        ("trpo", {"Toy-v0": 80, "Own-v0": 4000}),
        ("clip", {"Toy-v0": 40, "Own-v0": 1000}),
    ):
        for env, level in levels.items():
            for run in tracker.plan({"variant": variant, "env": env}, range(3)):
                tracker.record.runs.append(replace(run, floor=None, reference=None) if level > 100 else run)
                tracker.log(run, level, noise=0)
    found = run_script("claims.py", monkeypatch, "demo", B, "--out", tmp_path / "figure.svg")
    estimates = found["verdicts"].set_index("env")["estimate"].to_dict()
    assert estimates == pytest.approx({"Toy-v0": 0.5, "Own-v0": 0.5, "pooled": 0.5})


def test_the_sensitivity_script(tracker, monkeypatch, tmp_path):
    tracker.record.study, tracker.record.runs = {}, []
    for point, status in ((1, "finished"), (10, "diverged")):
        labels = {"arm": "pg", "name": f"pg {point}", "setting": "lr", "point": point}
        for run in tracker.plan({"lr": point}, range(3), labels):
            tracker.record.runs.append(run)
            tracker.log(run, 80, status=status, noise=0)
    found = run_script("lr_sensitivity.py", monkeypatch, "--out", tmp_path / "figure.svg")
    assert found["means"].to_numpy().tolist() == [[pytest.approx(0.8), 0]]


@pytest.mark.more
def test_the_heat_map_script(tracker, monkeypatch, tmp_path):
    tracker.record.runs = []
    for lr, delta in ((1, 1), (1, 2), (2, 1), (2, 2)):
        runs = tracker.add({"lr": lr, "delta": delta}, [10 * lr + delta] * 2, noise=0)
    tracker.log(runs[0], 22, status="diverged")
    found = run_script("heat_map.py", monkeypatch, "demo", "lr", "delta", "--out", tmp_path / "figure.svg")
    assert found["means"].to_numpy().tolist() == [[11, 12], [21, 11]]
    assert (tmp_path / "figure.svg").exists()
