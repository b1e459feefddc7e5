"""A longer run goes on from a shorter one only where that gives the bits of an unbroken run."""

import copy
import dataclasses
import json
import shlex
import shutil

import pytest
from commands import ROOT, TINY, assert_store_holds, client, folder_bits
from lab import METHODS, bits, follow, label, specs, train

from trpo_lab.cli.run import run
from trpo_lab.core.schedules import Progress
from trpo_lab.core.training import Training
from trpo_lab.execution.reproduce import reproduce

pytestmark = pytest.mark.more

SMALL = {"rollout.envs": 3, "rollout.steps": 37, "policy.hidden": [9, 5], "critic.hidden": [7]}
SMALL |= {"eval.episodes": 2, "env.kwargs.max_episode_steps": 40, "schedule": "constant"}


def assert_continues(overrides, shorter, longer):
    """Returns the unbroken runs."""
    short = train(specs(SMALL | overrides | {"steps": shorter}, [0, 1]))
    long_specs = specs(SMALL | overrides | {"steps": longer}, [0, 1])
    unbroken = train(long_specs)
    for spec, start, whole in zip(long_specs, short, unbroken, strict=True):
        assert not start[-1].before.counters["progress"]["budget_was_read"]
        (rest,) = follow(Training([spec], [start[-1].before]), 1)
        assert bits(start[:-1] + rest) == bits(whole)
    return unbroken


@pytest.mark.parametrize(
    "overrides", [*METHODS[::2], *METHODS[-3::2], {"schedule": "adaptive", "eval.every": 200}], ids=label
)
def test_a_continued_run_has_the_bits_of_an_unbroken_one(overrides):
    assert_continues(overrides, 300, 600)


def test_a_budget_that_the_shorter_run_had_reached_adds_no_iteration():
    assert [each[-1].step for each in assert_continues({}, 300, 320)] == [333, 333]


def test_a_run_that_the_stop_rule_ended_stops_there_again():
    assert all(each[-1].step < 5000 for each in assert_continues({"stop.patience": 2}, 5000, 9000))


@pytest.mark.parametrize("schedule", ["linear", "cosine", "exponential"])
def test_a_schedule_over_the_budget_is_seen(schedule):
    (history,) = train(specs(SMALL | {"steps": 300, "schedule": schedule}))
    assert history[-1].before.counters["progress"]["budget_was_read"]


@pytest.mark.parametrize("key", ["lr_final_fraction", "critic.lr_final_fraction"])
def test_annealing_binds_a_run_to_its_budget_but_not_its_neighbour(key):
    pair = [specs(SMALL | {"variant": "ppo", "steps": 300, key: share})[0] for share in (0.5, 1.0)]
    assert [each[-1].before.counters["progress"]["budget_was_read"] for each in train(pair)] == [True, False]


@pytest.mark.parametrize("overrides", [{"policy.model": "gru"}, {"critic.model": "gru"}], ids=label)
def test_a_recurrent_model_goes_on_with_its_memory(overrides):
    assert_continues(overrides, 300, 500)


@pytest.mark.parametrize(
    "look",
    [lambda p: p.budget, lambda p: p.elapsed, vars, repr, copy.copy, copy.deepcopy, dataclasses.asdict],
)
def test_every_way_to_the_budget_is_seen(look):
    progress = Progress(100)
    progress.advance(10, 1.0)
    assert (progress.steps, progress.ends_within(90), progress.budget_was_read) == (10, True, False)
    look(progress)
    assert progress.budget_was_read


@pytest.fixture
def sweep(here, capsys):
    def sweep(*arguments):
        run([*TINY, "workers=1", "seed=0", "schedule=constant", *arguments])
        return capsys.readouterr().out

    return sweep


def folders(here):
    """By budget."""
    paths = here.glob("multirun/runs/*/run.json")
    return {json.loads(path.read_text())["plan"]["settings"]["steps"]: path.parent for path in paths}


def lines(folder):
    return (folder / "iterations.jsonl").read_text().splitlines()


def test_the_manual(here, capsys):
    page = (ROOT / "docs/longer.md").read_text()
    first, second = (shlex.split(line)[2:] for line in page.splitlines() if line.startswith("trpo-lab run"))
    run([*first, "workers=1", "report=false"])
    before = {path: path.read_bytes() for path in here.glob("multirun/runs/*/*")}
    run([*second, "workers=1", "report=false"])
    assert page.split("```text\n")[1].split("```")[0] in capsys.readouterr().out
    assert before == {path: path.read_bytes() for path in before}
    assert len(folder_bits(here)) == 4
    assert_store_holds(client(here), folder_bits(here))
    assert reproduce(str(folders(here)[12000])).identical
    # The times show that these iterations were not trained again.
    starts = [tuple(lines(path)[:2]) for path in here.glob("multirun/runs/*")]
    assert len(set(starts)) == 2


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["schedule=linear"], "read the budget"),
        (["env=Taxi-v4"], "the environment cannot be saved"),
        (["keep_state=false"], "keep_state=false"),
    ],
)
def test_a_run_that_cannot_go_on_keeps_no_state_and_says_why(sweep, here, arguments, reason):
    sweep(*arguments)
    assert not list(here.glob("multirun/runs/*/state-*"))
    output = sweep(*arguments, "steps=900", "dry_run=true")
    assert "Starting again, not from steps=600" in output
    assert reason in output


@pytest.mark.parametrize(
    ("declared", "share", "news"),
    [
        ("", "1 / (1 + progress.iteration)", "Continuing"),
        ("", "1 - progress.elapsed / 2 if progress.iteration == 2 else 1", "Starting again"),
        ("reads: [steps]", "1 - progress.steps / settings['steps'] / 2", "Starting again"),
    ],
)
def test_a_users_schedule_is_observed(sweep, here, declared, share, news):
    (here / "my/schedule").mkdir(parents=True)
    (here / "my/schedule/mine.yaml").write_text(f"target: mine:share\n{declared}")
    (here / "my/mine.py").write_text(f"def share(progress, **settings):\n    return {share}\n")
    sweep("schedule=mine", "--config-dir", "my")
    assert news in sweep("schedule=mine", "steps=900", "--config-dir", "my")
    assert reproduce(str(folders(here)[900])).identical


def test_other_hardware_starts_again_where_it_matters(sweep, monkeypatch):
    own = "critic.model=own_parts:RandomFeatures"
    sweep(own)
    monkeypatch.setenv("MKL_CBWR", "COMPATIBLE")
    assert "on other hardware" in sweep(own, "steps=900")


def test_other_hardware_goes_on_and_a_damaged_state_starts_again(sweep, here, monkeypatch):
    sweep()
    monkeypatch.setenv("MKL_CBWR", "COMPATIBLE")
    sweep("steps=900")
    assert lines(folders(here)[900])[0] == lines(folders(here)[600])[0]
    assert json.loads((folders(here)[900] / "run.json").read_text())["promise"] == "any processor"
    assert reproduce(str(folders(here)[900])).identical

    (state,) = folders(here)[900].glob("state-*")
    state.write_bytes(state.read_bytes()[:-1])
    assert "Continuing from steps=600" in sweep("steps=1200", "dry_run=true")
    next(folders(here)[600].glob("state-*")).unlink()
    assert "gone or damaged" in sweep("steps=1200", "dry_run=true")
    assert "1 done already" in sweep("dry_run=true")


def test_a_run_of_the_first_release_is_not_continued(here, capsys):
    shutil.copytree(ROOT / "tests/tracking/format-1", here / "multirun")
    ((budget, folder),) = folders(here).items()
    overrides = json.loads((folder / "run.json").read_text())["plan"]["overrides"] | {"steps": 2 * budget}
    run([*(f"{key}={value}" for key, value in overrides.items()), "seed=0", "dry_run=true"])
    output = capsys.readouterr().out
    assert "1 to train" in output
    assert "Continuing" not in output
