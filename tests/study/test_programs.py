"""An outside program is scheduled, cached, tracked and judged as an arm, and never passed off as current."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest
from commands import ROOT, client, has_ended, seeded_runs, start, wait_for
from lab import planner
from programs import ARGUMENTS, write_script, write_study

import trpo_lab
from trpo_lab.cli.run import run
from trpo_lab.errors import SweepFailed, UserError
from trpo_lab.execution.messages import Job
from trpo_lab.execution.program import Command
from trpo_lab.execution.program_work import run_program
from trpo_lab.execution.reproduce import reproduce
from trpo_lab.results.curves import Curve
from trpo_lab.results.runs import Run
from trpo_lab.study.declaration import parse_study
from trpo_lab.study.program_log import read_log
from trpo_lab.study.program_runs import make_comparable
from trpo_lab.tracking.fingerprint import Places
from trpo_lab.tracking.workspace import Workspace

pytestmark = pytest.mark.filterwarnings("ignore:.*trained by different code")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    write_script()
    return tmp_path


def job_of(arguments=ARGUMENTS, overrides=None, reads=None, timeout=None):
    command = Command(arguments, reads, {}, timeout, "trpo_lab.study.program_log:read_log")
    (planned,) = planner().plan({"steps": 1000} | (overrides or {}), [3], {}, command)
    program = planner().configurations[planned.identity].spec(3)
    return Job(0, {}, {}, program.fingerprint(Places()), [], 0), program


def points(report, metric):
    return {each["step"]: each["metrics"][metric] for each in report.records if metric in each["metrics"]}


def test_arguments_reach_it_as_they_are(folder):
    write_script("import json; json.dump(sys.argv[1:], open('seen.json', 'w'))")
    extra = ["; touch x", "$(touch x) *", "--lr={lr}", "{env.kwargs}", "{{seed}}"]
    report, _ = run_program(*job_of([*ARGUMENTS, *extra], {"lr": 0.5, "env.kwargs.max_episode_steps": 9}))
    seen = json.loads(Path("seen.json").read_text())
    assert seen[:3] == ["3", "CartPole-v1", "1000"]
    assert seen[4:] == [*extra[:2], "--lr=0.5", '{"max_episode_steps": 9}', "{seed}"]
    assert not Path("x").exists()
    assert points(report, "train/return") == dict.fromkeys(range(100, 1001, 100), 103)


def test_without_out_it_runs_in_the_logs_folder(folder):
    report, _ = run_program(*job_of([*ARGUMENTS[:-1], "."]))
    assert report.status == "finished"
    assert not Path("log.csv").exists()


@pytest.mark.parametrize(
    ("arguments", "overrides", "message"),
    [
        (ARGUMENTS[:2] + ARGUMENTS[3:], {}, "needs {seed}"),
        (ARGUMENTS, {"env.kwargs.max_episode_steps": 9}, "needs {env.kwargs.max_episode_steps}"),
        (ARGUMENTS, {"env.wrappers": ["gymnasium.wrappers:FlattenObservation"]}, "needs {env.wrappers}"),
        ([*ARGUMENTS, "{gama}"], {}, "gamma"),
        (["no-such-program", *ARGUMENTS[1:]], {}, "'no-such-program' is not found"),
        (["{python}", "trian.py", *ARGUMENTS[2:]], {}, "trian.py does not exist"),
        (["sh", *ARGUMENTS[1:]], {}, "reads: []"),
    ],
)
def test_a_faulty_command_is_refused_before_any_run(folder, arguments, overrides, message):
    with pytest.raises(UserError, match=re.escape(message)):
        job_of(arguments, overrides)


@pytest.mark.parametrize(
    ("arm", "claim", "message"),
    [
        ({"command": "python train.py"}, {}, "No shell"),
        ({"command": ["python", {"seed": None}]}, {}, "in quotes"),
        ({"timeout": 5}, {}, "goes with a 'command'"),
        ({"command": ARGUMENTS}, {"metric": "passes"}, "more than returns"),
    ],
)
def test_a_faulty_arm_is_refused(arm, claim, message):
    claims = {"wins": {"kind": "beats", "a": "a", "b": "b", **claim}}
    with pytest.raises(UserError, match=message):
        parse_study({"name": "s", "arms": {"a": arm, "b": {}}, "claims": claims})


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("raise KeyError('oops')", r"KeyError: 'oops'\nThe program failed \(exit code 1\)"),
        ("sys.exit()", "It printed nothing.\nThe program wrote no log"),
        ("open(out + '/notes.txt', 'w').write('hello'); sys.exit()", r"\(notes.txt\) cannot be read"),
        ("steps //= 2", "ends at step 500, more than a tenth from the budget of 1,000"),
        ("steps *= 2", "ends at step 2,000"),
        ("open('train.py', 'a').write('#')", r"not what the sweep was planned with \(train.py\)"),
        ("open('helper.py', 'r').read(); open('helper.py', 'a').write('#')", r"planned with \(helper.py\)"),
    ],
)
def test_a_failing_or_silent_program_is_explained(folder, lines, message):
    write_script(lines)
    Path("helper.py").touch()
    with pytest.raises(UserError, match=message):
        run_program(*job_of())


def test_a_program_that_hangs_is_stopped_at_its_timeout(folder):
    write_script("import time; time.sleep(60)")
    with pytest.raises(UserError, match=r"timeout of 0\.3 s"):
        run_program(*job_of(timeout=0.3))


def test_a_python_that_cannot_be_watched_must_say_what_it_reads(folder):
    arguments = ["{python}", "-I", *ARGUMENTS[1:]]
    with pytest.raises(UserError, match="cannot be watched"):
        run_program(*job_of(arguments))
    Path("data").mkdir()
    job, program = job_of(arguments, reads=["data"])
    assert run_program(job, program)[0].status == "finished"
    Path("data/new").touch()
    assert job_of(arguments, reads=["data"])[0].code != job.code


def test_what_it_reads_is_seen_through_a_launcher_and_in_another_environment(folder):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "other"], check=True)
    (packages,) = folder.glob("other/lib/*/site-packages")
    (packages / "theirs").mkdir()
    (packages / "theirs/__init__.py").write_text("LEVEL = 1")
    Path("helper.py").write_text("import os; os.environ.get('LEVEL'); open('data.txt').read()")
    Path("data.txt").touch()
    Path("launch.sh").write_text('other/bin/python train.py "$@"')
    write_script("import helper, theirs; open('cache', 'w').close(); open('cache').read()")
    _, reads = run_program(*job_of(["sh", "launch.sh", *ARGUMENTS[2:]], reads=[]))
    package = f"{packages}/theirs/**"
    local = {name for name in reads if "sitecustomize" not in name}
    assert local == {"./train.py", "./helper.py", "./data.txt", "$LEVEL", package}
    (packages / "theirs/__init__.py").write_text("LEVEL = 2")
    assert Places().value_of(package) != reads[package]


def test_another_environment_on_the_path_is_another_program(folder, tmp_path_factory, monkeypatch):
    codes = []
    for name in ("first", "second"):
        (place := tmp_path_factory.mktemp(name)).joinpath("python").symlink_to(sys.executable)
        monkeypatch.setenv("PATH", str(place))
        codes.append(job_of(["python", *ARGUMENTS[1:]])[0].code)
    assert codes[0] != codes[1]


def test_bytecode_does_not_hide_a_quick_edit(folder):
    write_script("from helper import level")
    helper = Path("helper.py")
    for level in (200, 300):
        helper.write_text(f"level = {level}")
        os.utime(helper, (0, 0))
        job, program = job_of()
        assert points(run_program(job, replace(program, seed=0))[0], "train/return")[1000] == level


def write_monitor(folder, returns, length):
    rows = [f"{value},{length},{number}" for number, value in enumerate(returns)]
    (folder / "monitor.csv").write_text("\n".join(['#{"t_start": 0}', "r,l,t", *rows]))


def test_episodes_are_averaged_and_preferred_to_a_running_mean(tmp_path):
    write_monitor(tmp_path, range(2000), length=5)
    (tmp_path / "progress.csv").write_text("rollout/ep_rew_mean,time/total_timesteps\n-1,5000\n-1,10000\n")
    curve = points(read_log(tmp_path, {"steps": 10000}), "train/return")
    assert curve == {20 * (window + 1): 4 * window + 1.5 for window in range(500)}


@pytest.mark.parametrize(("last", "expected"), [(1000, {500: 2, 1000: 6}), (950, {})])
def test_only_an_evaluation_at_the_budget_is_final(tmp_path, last, expected):
    write_monitor(tmp_path, range(10), length=100)
    np.savez(tmp_path / "evaluations.npz", timesteps=[500, last], results=[[1, 3], [5, 7]])
    assert points(read_log(tmp_path, {"steps": 1000}), "eval/return") == expected


def test_a_log_that_ends_in_nan_has_diverged(folder):
    write_script("level = float('nan'); steps //= 2")
    assert run_program(*job_of())[0].status == "diverged"


def test_a_program_that_ignores_its_seed_is_not_counted_twice():
    def runs(values):
        curve, settings = Curve.of(range(1, 7), values), {"command": ARGUMENTS}
        return [Run("theirs", "A", seed, curve=curve, budget=6, settings=settings) for seed in (0, 1)]

    assert make_comparable(runs([-200] * 6)) == []
    with pytest.raises(UserError, match="the same log for seed 0 on A and for seed 1 on A"):
        make_comparable(runs(range(6)))


def report_of(output):
    return json.loads(Path(re.search(r"Report: (.*)", output)[1]).with_suffix(".json").read_text())


@pytest.mark.more
def test_a_study_caches_it_retrains_it_after_an_edit_and_scores_all_arms_alike(here, capsys):
    def sweep(*more):
        run([*arguments, *more])
        return capsys.readouterr().out

    write_script("from helper import level")
    Path("helper.py").write_text("level = 400")
    claims = {"wins": {"kind": "beats", "a": "theirs", "b": "ours", "by": "mean"}}
    arms = {"ours": {}, "theirs": {"command": ARGUMENTS}}
    arguments = write_study(arms, claims=claims, seeds={"until": "decided", "max": 10})
    output = sweep()
    assert "all runs are scored by their training returns" in output
    assert "wins: supported" in output
    (sweep_record,) = Workspace().sweeps()
    assert not sweep_record.study["own_streams"]
    frame = trpo_lab.load("mine", sweep="latest")
    levels = [
        curve["return"][curve.step > curve.step.max() - np.ptp(curve.step) / 10].mean()
        for _, curve in frame[frame.arm == "ours"].groupby("seed")
    ]
    (claim,) = report_of(output)["claims"]
    span = frame.reference.iloc[0] - frame.floor.iloc[0]
    assert claim["estimate"] == pytest.approx((404.5 - np.mean(levels)) / span)
    assert len(seeded_runs(client(here), "mine")) == 20
    assert trpo_lab.load("mine").arm.nunique() == 2

    assert "20 reused, 0 to train" in sweep("report=false")
    Path("helper.py").write_text("level = 300")
    assert "10 runs last trained here: helper.py" in sweep("report=false")
    assert trpo_lab.load("mine", sweep="latest").query("arm == 'theirs'")["return"].min() == 300
    Path("helper.py").write_text("level = 400")
    assert "20 done already" in sweep("dry_run=true")
    write_script("from helper import level  # edited")
    assert "train.py" in sweep("dry_run=true")


@pytest.mark.more
def test_it_is_tuned_like_any_arm(here, capsys):
    write_script("level = 100 - 1000 * abs(float(sys.argv[5]) - 0.02); seed = 0")
    arm = {"command": [*ARGUMENTS, "{lr}"], "tune": "lr", "grid": [0.01, 0.02, 0.04]}
    run([*write_study({"theirs": arm}), "report=false"])
    assert set(trpo_lab.load("mine", sweep="latest")["return"]) == {100}


@pytest.mark.more
def test_a_failed_seed_spares_the_others_and_no_secret_is_kept(here, capsys, monkeypatch):
    monkeypatch.setenv("MY_PASS", "first-hidden")
    write_script("assert sys.argv[5].startswith('first-'); print(sys.argv); assert seed == 0")
    secrets = ["${oc.env:MY_PASS}", "--token", "second-hidden", "--api-key=third-hidden"]
    with pytest.raises(SweepFailed, match="1 run failed"):
        run(write_study({"theirs": {"command": [*ARGUMENTS, *secrets]}}))
    output = capsys.readouterr().out
    assert "seed 1" in output
    assert "exit code 1" in output
    assert "-hidden" not in output
    written = [here / "mlflow.db", *(path for path in here.glob("multirun/**/*") if path.is_file())]
    assert [path for path in written if re.search(rb"(first|second|third)-hidden", path.read_bytes())] == []


@pytest.mark.more
def test_it_does_not_outlive_a_killed_command(here):
    write_script("import os, time; open('pid', 'w').write(str(os.getpid())); time.sleep(200)")
    process = start(here, "run", *write_study({"theirs": {"command": ARGUMENTS}}))
    program = psutil.Process(int(wait_for(lambda: Path("pid").exists() and Path("pid").read_text())))
    process.send_signal(signal.SIGKILL)
    process.communicate()
    assert wait_for(lambda: has_ended(program), 10)


@pytest.mark.more
def test_the_manual_with_real_sb3(here, capsys, tmp_path):
    pytest.importorskip("stable_baselines3")
    page = (ROOT / "docs/programs.md").read_text()
    assert (ROOT / "examples/outside/study/versus_sb3.yaml").read_text() in page
    shutil.copytree(ROOT / "examples/outside", here / "examples/outside")
    (typed,) = re.findall(r"^trpo-lab run (.*)", page, re.MULTILINE)
    arguments = [*shlex.split(typed), "steps=1024", "seed=0", "workers=1"]
    run(arguments)
    output = capsys.readouterr().out
    assert "training returns" not in output
    assert {arm["name"]: arm["runs"] for arm in report_of(output)["arms"]} == {"trpo": 1, "sb3": 1}

    (direct := tmp_path / "direct").mkdir()
    script = [sys.executable, "examples/outside/sb3_ppo.py", "0", "CartPole-v1", "1024", direct]
    subprocess.run(script, check=True)
    theirs = trpo_lab.load("versus_sb3", sweep="latest").query("arm == 'sb3'")
    episodes = np.loadtxt(direct / "0.monitor.csv", delimiter=",", skiprows=2)
    assert theirs["return"].tolist() == episodes[:, 0].tolist()
    assert theirs.step.tolist() == episodes[:, 1].cumsum().tolist()
    assert theirs.eval_return.iloc[-1] == np.load(direct / "evaluations.npz")["results"].mean()

    result = json.loads((here / "multirun/runs" / theirs.identity.iloc[0] / "result.json").read_text())
    assert {"stable_baselines3", "torch"} <= result["reads"].keys()
    run([*arguments, "dry_run=true"])
    assert "2 done already" in capsys.readouterr().out
    assert reproduce(theirs.identity.iloc[0]).identical
