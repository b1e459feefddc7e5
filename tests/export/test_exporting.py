"""Real sweeps, exported, carried to another folder and verified there."""

import json
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
import yaml
from commands import ROOT, TINY, client, command
from exports import call, rewrite_checksums
from programs import ARGUMENTS, write_script

from trpo_lab.tracking.sync import sync

TOKEN = "hunter2-open-sesame"
MAZE = """
import gymnasium
from corridor import Corridor

class Maze(Corridor):
    def __init__(self, plan, api_token):
        assert len(api_token) == 19
        super().__init__(int(open(plan).read()))

gymnasium.register("Maze-v0", Maze, max_episode_steps=20)
"""


def carried_off(folder, tmp_path, here):
    """Where nothing of the work is left."""
    away = Path(shutil.copytree(folder, tmp_path / "away" / "given"))
    shutil.move(here, tmp_path / "gone")
    return away


def texts_of(folder):
    tables = [pd.read_parquet(path).to_csv() for path in folder.glob("*.parquet")]
    return "".join([*tables, *(p.read_text(errors="replace") for p in folder.rglob("*") if p.is_file())])


@pytest.mark.more
def test_a_study_with_every_kind_of_claim_verifies_elsewhere(here, tmp_path):
    (here / "study").mkdir()
    shutil.copy(Path(__file__).with_name("every_claim.yaml"), here / "study")
    command(here, "run", "--config-dir", ".", "study=every_claim", "workers=1", "hydra.sweep.dir=out")
    command(here, "export", "every_claim", "--out", "given")
    before, exported = (json.loads((here / at / "report.json").read_text()) for at in ("out/report", "given"))
    assert exported["claims"] == before["claims"]
    assert [claim["name"] for claim in before["claims"] if claim["verdict"] == "untestable"] == ["unread"]

    away = carried_off(here / "given", tmp_path, here)
    runs = pd.read_csv(away / "runs.csv")
    tuning, probed = runs.run[runs.phase == "tuning"].min(), runs.run[runs.arm == "probed"].max()
    output = command(away.parent, "verify", "given", "--only", str(tuning), "--only", str(probed))
    assert output.count("identical") == 2
    assert [path.name for path in away.parent.iterdir()] == ["given"]


@pytest.mark.more
def test_a_users_code_and_program_travel_without_secrets_or_paths(here, tmp_path):
    code = tmp_path / "my code"
    shutil.copytree(ROOT / "examples/models", code)
    shutil.copy(ROOT / "examples/extension/corridor.py", code)
    (code / "maze.py").write_text(MAZE)
    (here / "plan.txt").write_text("4")
    (here / "helper.py").write_text("level = -7")
    write_script("from helper import level")
    settings = {"steps": 200, "rollout.envs": 2, "rollout.steps": 50, "eval.episodes": 2}
    settings |= {"env.kwargs.plan": str(here / "plan.txt"), "env.kwargs.api_token": "${oc.env:MAZE_TOKEN}"}
    study = {
        "environments": ["maze:Maze-v0"],
        "seeds": 2,
        "settings": settings,
        "arms": {
            "own": {"settings": {"variant": "clipped", "policy.model": "residual:Residual"}},
            "theirs": {"command": [*ARGUMENTS, "{env.kwargs}", "--token", TOKEN]},
        },
        "claims": {"wins": {"kind": "beats", "a": "theirs", "b": "own"}},
    }
    (code / "study").mkdir()
    (code / "study/mine.yaml").write_text(yaml.safe_dump(study))
    secret = {"MAZE_TOKEN": TOKEN[::-1]}
    command(here, "run", "--config-dir", str(code), "study=mine", "workers=1", "report=false", env=secret)
    output = command(here, "export", "mine", "--out", "given")
    assert "Without elsewhere-1/study/mine.yaml: it seems to hold a secret." in output

    away = carried_off(here / "given", tmp_path, here)
    shutil.rmtree(code)
    own = ["corridor.py", "losses.py", "maze.py", "residual.py", "variant/clipped.yaml"]
    files = sorted(str(path.relative_to(away / "files")) for path in away.glob("files/**/*.*"))
    assert files == [*(f"elsewhere-1/{name}" for name in own), "helper.py", "plan.txt", "train.py"]
    assert [word for word in (TOKEN, TOKEN[::-1], tmp_path.name, str(ROOT)) if word in texts_of(away)] == []

    both = ["verify", "given", "--only", "1", "--only", "4"]
    shown = command(away.parent, *both, code=2, stdin=subprocess.DEVNULL)
    for named in ("maze:Maze-v0", "residual:Residual", "losses:clipped", "train.py '{seed}'", "helper.py"):
        assert named in shown
    assert "variable MAZE_TOKEN" in command(away.parent, *both, "--trust", code=2).partition("trained.")[2]
    secret |= {"TRPO_LAB_SECRET_1": TOKEN}
    assert command(away.parent, *both, "--trust", env=secret).count("identical") == 2

    # Whoever alters the code and its checksum together is found out by the training.
    (away / "files/helper.py").write_text("level = -6")
    rewrite_checksums(away)
    output = command(away.parent, "verify", "given", "--only", "4", "--trust", env=secret, code=1)
    assert "Its final score was -6.0 and is now -5.0." in output


@pytest.mark.more
def test_a_plain_sweep_with_lost_runs_and_no_run_folders(here, tmp_path):
    grid = ["variant=trpo,clip", "delta=0.01,0.1", "seed=range(2)", "workers=1"]
    command(here, "run", "-m", *TINY, *grid, f"hydra.sweep.dir={tmp_path}/out")
    store = client(here)
    runs = store.search_runs([store.get_experiment_by_name("trpo-lab").experiment_id], "params.seed = '1'")
    store.delete_run(runs[0].info.run_id)
    command(here, "export", "--out", "whole", "--score", "mean")
    promises = {json.loads(path.read_text()).get("promise") for path in here.glob("multirun/runs/*/run.json")}
    shutil.rmtree(here / "multirun/runs")
    command(here, "export", "--out", "given", "--score", "mean")
    assert (here / "given/runs.csv").read_bytes() == (here / "whole/runs.csv").read_bytes()
    assert pd.read_csv(here / "given/runs.csv").status.value_counts().to_dict() == {
        "finished": 7,
        "missing": 1,
    }
    assert tmp_path.name not in texts_of(here / "given")
    call("export", "--where", "variant=clip", "--where", "seed=0", "--out", "part", "--no-html")
    assert sorted(pd.read_csv("part/runs.csv").arm) == ["delta=0.01", "delta=0.1"]
    assert not Path("part/report.html").exists()

    away = carried_off(here / "given", tmp_path, here)
    assert command(away.parent, "verify", "given", "--runs", "2").count("identical") == 2

    # The same forgery in every file: only training shows it.
    lines = (away / "settings.jsonl").read_text()
    (away / "settings.jsonl").write_text(lines.replace('"gamma":0.99', '"gamma":0.5'))
    manifest = json.loads((away / "export.json").read_text())
    assert {origin["promise"] for origin in manifest["origins"]} == promises
    manifest["origins"][0]["hardware"]["cpu"] = "an abacus"
    manifest["origins"][0]["promise"] = "same hardware"
    (away / "export.json").write_text(json.dumps(manifest))
    rewrite_checksums(away)
    assert "Verified." in command(away.parent, "verify", "given", "--runs", "0")
    output = command(away.parent, "verify", "given", "--only", "1", code=1)
    assert "Its digest was" in output
    assert "hardware: cpu was an abacus and is now" in output
    assert "only on the same kind of machine" in output


@pytest.mark.more
@pytest.mark.parametrize("stored", ["format-1", "format-2", "store-of-0.1.tar.xz"])
def test_what_earlier_releases_stored_is_exported(here, stored):
    source = ROOT / "tests/tracking" / stored
    if source.is_dir():
        shutil.copytree(source, here / "multirun")
        sync(print)
    else:
        shutil.unpack_archive(source, here)
    finals = {json.loads(path.read_text())["final"] for path in here.glob("multirun/**/result.json")}
    call("export", "sample", "--out", "given")
    assert set(pd.read_csv("given/runs.csv").final) == finals
    assert "Verified." in call("verify", "given", "--runs", "0")

    # Nothing is replaced, be it an export or anything else.
    before = texts_of(here / "given")
    for out in ("given", "mlflow.db"):
        assert "An export replaces nothing" in call("export", "sample", "--out", out, code=2)
    assert texts_of(here / "given") == before
