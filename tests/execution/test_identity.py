"""A run is reused only while everything that it read is unchanged."""

import os
import shutil
import sqlite3
import sys
from contextlib import closing
from importlib.resources import files
from pathlib import Path

import pytest
from commands import TINY, command, finish, folder_bits, start, wait_for
from lab import specs

import trpo_lab
from trpo_lab.cli.run import run
from trpo_lab.config.run import RunSpec
from trpo_lab.config.schema import Env
from trpo_lab.execution.dependencies import Dependencies, differences
from trpo_lab.tracking.workspace import Workspace

pytestmark = pytest.mark.more

TASK = """
import importlib, os, pathlib, subprocess, time
import gymnasium, numpy
from toy_envs import Counter

class Task(Counter):
    def __init__(self, place=None):
        super().__init__()
        self.place, self.age, self.pay = place, 0, 1.0
        {when_built}

    def step(self, action):
        self.age += 1
        if self.age == 50:
            {in_training}
        observation, _, *rest = super().step(action)
        return observation, self.pay, *rest

gymnasium.register("E-v0", Task, kwargs={registered})
"""
SWEEP = [*TINY, "env=task:E-v0", "workers=1"]


def write_task(when_built="pass", in_training="pass", registered=None, name="task"):
    Path(f"{name}.py").write_text(
        TASK.format(when_built=when_built, in_training=in_training, registered=registered or {})
    )


def fingerprint(env="task:E-v0", **kwargs):
    (example,) = specs({})
    settings = example.settings.model_copy(update={"env": Env(id=env, kwargs=kwargs)})
    with closing(Dependencies()) as dependencies:
        return dependencies.fingerprint(RunSpec(settings, example.parts, 0))


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def finals():
    return sorted(folder.result().final for folder in Workspace().folders() if folder.result().is_done)


# No case lets what it reads show in its first steps, so each rests on the read being seen.
@pytest.mark.parametrize(
    ("reads", "kwargs", "edited", "name"),
    [
        ("open('a.txt').read()", {}, "a.txt", "./a.txt"),
        ("numpy.loadtxt(pathlib.Path(__file__).with_name('a.txt'))", {}, "a.txt", "./a.txt"),
        ("[p.read_text() for p in pathlib.Path(place).iterdir()]", {"place": "maps"}, "maps/1", "./maps/1"),
        ("os.listdir(place)", {"place": "maps"}, "maps/new", "./maps/"),
        ("open(os.path.expanduser(place)).read()", {"place": "~/b.txt"}, "../home/b.txt", "~/b.txt"),
        ("pass", {}, "registered.txt", "./registered.txt"),
        ("importlib.import_module('he' + 'lper')", {}, "helper.py", "./helper.py"),
        ("subprocess.run(['cat', 'a.txt'], stdout=subprocess.DEVNULL)", {}, "a.txt", "./a.txt"),
        ("import simulator", {}, "../site-packages/simulator/table.bin", "simulator"),
        ("os.getenv('DIFFICULTY')", {}, None, "$DIFFICULTY"),
    ],
)
def test_an_edit_to_what_is_read_is_seen_and_no_other(here, monkeypatch, reads, kwargs, edited, name):
    existing = ["a.txt", "maps/1", "../home/b.txt", "registered.txt", "helper.py", "notes.txt", "plots.py"]
    for each in [*existing, "../site-packages/simulator/__init__.py", "../site-packages/simulator/table.bin"]:
        write(each, "1")
    monkeypatch.setenv("HOME", str(here.parent / "home"))
    sys.path.append(str(here.parent / "site-packages"))
    write_task(reads, registered={"place": "registered.txt"})
    before = fingerprint(**kwargs)
    write("notes.txt", "2"), write("plots.py", "2"), monkeypatch.setenv("UNREAD", "2")
    if edited:
        write(edited, "2")
    else:
        monkeypatch.setenv("DIFFICULTY", "2")
    assert differences(before, fingerprint(**kwargs)) == [name]


def test_what_an_environment_writes_for_itself_is_no_dependence(here):
    write_task("open('log.txt', 'a').write(str(time.time())); os.environ['MINE'] = '1'; os.environ['MINE']")
    first = fingerprint()
    assert first == fingerprint()
    assert [name for name in first if "log" in name or "MINE" in name] == []


def test_a_fingerprint_holds_when_the_folder_moves(here, monkeypatch):
    write("a.txt", "1"), write_task("open(os.path.abspath('a.txt')).read()")
    before = fingerprint()
    monkeypatch.chdir(shutil.copytree(here, here.with_name("moved")))
    assert fingerprint() == before


def test_an_edit_is_not_hidden_by_cached_bytecode(here, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    write_task("self.pay = 1.0")
    before, stat = fingerprint(), Path("task.py").stat()
    write_task("self.pay = 2.0")
    os.utime("task.py", ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert differences(before, fingerprint()) == ["./task.py", "the environment's first steps"]


def test_a_file_that_mujoco_includes_is_seen(here):
    model = (files("gymnasium") / "envs/mujoco/assets/hopper.xml").read_text()
    write("robot.xml", model.replace("<worldbody>", '<include file="extra.xml"/><worldbody>'))
    found = []
    for size in (1, 2):  # a ball far from anything that the first steps touch
        ball = f'<geom size="{size}" pos="90 0 9"/>'
        write("extra.xml", f"<mujoco><worldbody>{ball}</worldbody></mujoco>")
        found.append(fingerprint("Hopper-v5", xml_file="./robot.xml"))
    assert differences(*found) == ["the compiled MuJoCo model"]
    assert {"mujoco", "gymnasium"} <= found[0].keys()


def test_a_file_first_read_in_training_retrains_every_seed_and_says_why(here, capsys):
    write("pay.txt", "2"), write_task(in_training="self.pay = float(open('pay.txt').read())")
    run([*SWEEP, "seed=0"])
    first = folder_bits(here)
    run([*SWEEP, "seed=0"])
    assert "1 reused" in capsys.readouterr().out

    write("pay.txt", "5")
    run([*SWEEP, "seed=0,1"])
    assert "0 reused, 2 to train.\nChanged since 1 run last trained here: pay.txt." in capsys.readouterr().out
    with pytest.warns(UserWarning, match="different code"):
        last = trpo_lab.load().groupby(["arm", "seed"]).last()["return"]
    assert sorted(list(arm) for _, arm in last.groupby("arm")) == [[6], [15, 15]]

    write("pay.txt", "2")
    run([*SWEEP, "seed=0"])
    assert "1 reused" in capsys.readouterr().out
    assert first.items() <= folder_bits(here).items()


def test_two_modules_that_register_one_id_each_train_their_own(here):
    write_task("self.pay = 1.0", name="old"), write_task("self.pay = 2.0", name="new")
    frame = trpo_lab.train([*SWEEP, "env=old:E-v0,new:E-v0", "seed=0"])
    assert frame.groupby("env").eval_return.max().to_dict() == {"old:E-v0": 3, "new:E-v0": 6}


@pytest.mark.parametrize("stage", ["when_built", "in_training"])
def test_a_run_fails_if_what_it_read_is_edited_meanwhile(here, stage):
    pause = "pathlib.Path('ready').touch(); [time.sleep(0.02) for _ in iter(pathlib.Path('go').exists, True)]"
    read = "self.pay = float(open('pay.txt').read())"
    write("pay.txt", "2")
    write_task(**{"in_training": f"{read}; {pause}"} | ({stage: read} if stage == "when_built" else {}))
    process = start(here, "run", *SWEEP, "seed=0")
    try:
        wait_for(Path("ready").exists)
        write("pay.txt", "5")
    finally:
        Path("go").touch()
    assert "not what the sweep was planned with (pay.txt)" in finish(process, code=1)
    assert finals() == []


def test_integer_keys_reach_the_environment_and_are_not_strings(here):
    write_task("self.pay = place.get(1, 0) + 10 * place.get('1', 0)")
    for name, key in (("number", "1"), ("text", "'1'")):
        write(f"recipe/{name}.yaml", f"# @package _global_\nenv: {{kwargs: {{place: {{{key}: 1}}}}}}")
    output = command(here, "run", "--config-dir", ".", *SWEEP, "recipe=number,text", "seed=0")
    assert "2 to train" in output
    assert finals() == [3, 30]
    run([*SWEEP, "env.kwargs.place={1:1}", "seed=0"])
    assert finals() == [3, 30]
    for folder in Workspace().folders():
        assert trpo_lab.load_policy(folder.path).env_kwargs["place"] in ({1: 1}, {"1": 1})


def test_a_file_that_is_appended_to_and_then_read_still_counts(here):
    write("a.txt", "1"), write_task("open('a.txt', 'a').close(); open('a.txt').read()")
    before = fingerprint()
    write("a.txt", "2")
    assert differences(before, fingerprint()) == ["./a.txt"]


def test_a_database_counts_if_it_is_only_read_and_not_if_it_is_a_log(here, capsys):
    with closing(sqlite3.connect("levels.db")) as levels:
        levels.execute("CREATE TABLE levels (size)")
    reads = "import sqlite3; sqlite3.connect('levels.db').execute('SELECT * FROM levels')"
    rows = "CREATE TABLE IF NOT EXISTS t (x); INSERT INTO t VALUES (1)"
    logs = f"sqlite3.connect('log.db').executescript({rows!r})"
    write_task(f"{reads}; {logs}")
    for expected in ("0 reused", "1 reused"):
        run([*SWEEP, "seed=0"])
        assert expected in capsys.readouterr().out
    assert [name for name in fingerprint() if name.endswith(".db")] == ["./levels.db"]
