"""A small outside program, and a study that has it as an arm."""

import json
from pathlib import Path

import yaml
from commands import command

ARGUMENTS = ["{python}", "train.py", "{seed}", "{env}", "{steps}", "{out}"]
SCRIPT = """
import sys
seed, steps, out = int(sys.argv[1]), int(sys.argv[3]), sys.argv[4]
level = 100
{}
with open(out + "/log.csv", "w") as log:
    print("step,return", file=log)
    for step in range(steps // 10, steps + 1, steps // 10):
        print(step, level + seed, sep=",", file=log)
"""


def write_script(lines=""):
    Path("train.py").write_text(SCRIPT.format(lines))


def write_study(arms, **study):
    settings = {"steps": 1000, "rollout.envs": 2, "rollout.steps": 50, "eval.episodes": 2}
    Path("my/study").mkdir(parents=True, exist_ok=True)
    declared = {"seeds": 2, "settings": settings, "arms": arms, **study}
    Path("my/study/mine.yaml").write_text(yaml.safe_dump(declared))
    return ["--config-dir", "my", "study=mine", "workers=1"]


def assert_a_program_trains(here, *options, env):
    write_script("from helper import level")
    Path("helper.py").write_text("level = 7")
    command(here, "run", *write_study({"theirs": {"command": ARGUMENTS}}), *options, "report=false", env=env)
    runs = list(here.glob("multirun/runs/*"))
    ends = [json.loads((run / "iterations.jsonl").read_text().splitlines()[-1]) for run in runs]
    assert sorted(end["metrics"]["train/return"] for end in ends) == [7, 8]
    assert all("./helper.py" in json.loads((run / "result.json").read_text())["reads"] for run in runs)
