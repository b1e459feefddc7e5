"""Reports of a grid, a search, a whole experiment and a filter of it; and the commands that they give."""

import json
import shlex
from dataclasses import replace
from itertools import product

import pandas as pd
import pytest
from fake_tracker import FakeTracker

from trpo_lab.cli.command_lines import more_seeds, with_overrides
from trpo_lab.cli.report import report
from trpo_lab.cli.reporting import report_sweep
from trpo_lab.errors import UserError


@pytest.fixture
def tracker(monkeypatch, tmp_path):
    tracker = FakeTracker()
    monkeypatch.setattr("trpo_lab.cli.reporting.open_experiment", lambda name: (tracker, "demo"))
    monkeypatch.chdir(tmp_path)
    return tracker


def reports(tmp_path):
    found = tmp_path.glob("multirun/reports/*/report.json")
    return {path.parent.name: json.loads(path.read_text()) for path in found}


@pytest.mark.more
def test_a_grid_gets_effects_and_heat_maps_in_place_of_its_pairs(tracker, tmp_path):
    for lr, delta in product((0.1, 0.001, 0.01), (1, 2)):
        tracker.add({"lr": lr, "delta": delta}, [300 * lr + 20 * delta] * 4, noise=0)
    report_sweep(tracker, tracker.record, tmp_path)
    data, page = json.loads((tmp_path / "report.json").read_text()), (tmp_path / "report.html").read_text()
    assert data["heading"] == "6 settings of lr and delta on Toy-v0"
    names = ["Main effect of lr", "Main effect of delta", "Interaction of lr and delta"]
    assert [effect["name"] for effect in data["effects"]] == names
    assert (len(data["claims"]), page.count('class="verdict ')) == (15, 3)
    heat = pd.read_csv(tmp_path / "figures/heat-final-1.csv")
    assert heat["lr"].tolist() == [0.001, 0.001, 0.01, 0.01, 0.1, 0.1]
    assert heat["mean"].tolist() == pytest.approx((300 * heat["lr"] + 20 * heat["delta"]).tolist())
    marginal = pd.read_csv(tmp_path / "figures/main-effects-1.csv")
    assert marginal["mean"].tolist() == pytest.approx(heat.groupby("lr")["mean"].mean().tolist())


def test_a_search_lists_its_trials_and_gets_no_verdict(tracker, tmp_path):
    tracker.record.command = (
        "trpo-lab run -m hydra/sweeper=optuna hydra.sweeper.n_trials=3 'lr=interval(0,1)'"
    )
    for trial, lr in enumerate((0.25, 0.75, 0.25)):
        runs = tracker.add({"lr": lr}, [100 * lr] * 20)
        tracker.record.runs[-20:] = [replace(run, labels={"trial": trial}) for run in runs]
    report_sweep(tracker, tracker.record, tmp_path)
    data = json.loads((tmp_path / "report.json").read_text())
    assert pd.read_csv(tmp_path / "tables/trials.csv")["Arm"].tolist() == ["lr=0.25", "lr=0.75", "lr=0.25"]
    assert not data["claims"] and not any(answer["shown"] or answer["tests"] for answer in data["answers"])
    assert data["open"]["command"] == "trpo-lab run -m hydra/sweeper=population lr=0.75 'seed=range(20,40)'"


@pytest.mark.more
def test_reports_on_other_scores_and_other_runs_are_all_kept(tracker, tmp_path, capsys):
    tracker.add({"variant": "pg", "lr": 0.001}, [30] * 3)
    tracker.record.runs = []  # an earlier sweep's
    for variant in ("trpo", "clip"):
        tracker.add({"variant": variant, "lr": 0.1}, [60] * 3)
    report()
    report(score="mean")
    assert {name: data["score"] for name, data in reports(tmp_path).items()} == {
        "s1": "final",
        "s1-score-mean": "mean",
    }
    report(every_sweep=True)
    report(where=["variant=pg,clip", "seed=range(2)"])
    report(sweep="s1", where=["variant=pg,clip"])
    runs = sorted([arm["runs"] for arm in data["arms"]] for data in reports(tmp_path).values())
    assert runs == [[2, 2], [3], [3, 3], [3, 3], [3, 3, 3]]
    (filtered,) = tmp_path.glob("multirun/reports/all-*-where-*/report.md")
    assert "--all --where variant=pg,clip --where 'seed=range(2)'" in filtered.read_text()

    assert "replaces" not in capsys.readouterr().out
    report(score="mean", out=tmp_path / "multirun/reports/s1")
    assert "This replaces a report on another score" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": ["varient=pg"]}, "No run has the setting 'varient'.*variant"),
        ({"where": ["lr=1e-3"]}, r"lr=0\.001 leaves no run\. Its values there are 0\.1"),
        ({"where": ["lr"]}, "--where takes KEY=VALUE"),
        ({"where": ["lr>0"]}, "--where takes KEY=VALUE"),
        ({"where": ["~lr"]}, "--where takes KEY=VALUE"),
        ({"where": ["variant=glob(*)"]}, "--where takes KEY=VALUE"),
        ({"where": ["lr=0.1", "lr=1"]}, "names lr twice"),
        ({"every_sweep": True, "sweep": "s1"}, "Give one of the two"),
        ({"every_sweep": True, "from_files": ["a.csv"]}, "need --experiment"),
    ],
)
def test_a_bad_selection_is_refused(tracker, options, message):
    tracker.add({"lr": 0.1}, [50])
    with pytest.raises(UserError, match=message):
        report(**options)


@pytest.mark.parametrize(
    ("typed", "seeds", "expected"),
    [
        ("-m a=1,2", [0, 1], "-m a=1,2 seed=range(4)"),
        ("seed=5,6 'name=x; y' --config-dir my", [5, 6], "'name=x; y' seed=range(5,9) --config-dir my"),
        ("++seed=1,7", [7, 1], "seed=1,7,8,9"),
    ],
)
def test_the_command_for_more_seeds_keeps_the_old_ones(typed, seeds, expected):
    command = with_overrides(f"trpo-lab run {typed}", {"seed": more_seeds(seeds, 4)})
    assert shlex.split(command)[2:] == shlex.split(expected)
