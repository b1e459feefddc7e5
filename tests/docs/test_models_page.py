"""Runs each command of docs/models.md, and the example's module and loss at their full size."""

import json
import re
import shlex
import shutil
from statistics import mean

import pytest
from commands import ROOT, TINY, command, folder_bits

from trpo_lab.tracking.workspace import Workspace

pytestmark = pytest.mark.more

COMMANDS = re.findall(r"```sh\npython src/run.py (.*)\n```", (ROOT / "docs/models.md").read_text())


@pytest.fixture(autouse=True)
def examples(here):
    return shutil.copytree(ROOT / "examples/models", here / "examples/models")


@pytest.mark.parametrize(("place", "runs"), list(enumerate([1, 1, 2, 1, 4])))
def test_the_pages_commands_train(here, place, runs):
    assert len(COMMANDS) == 5
    command(here, "run", *shlex.split(COMMANDS[place]), *TINY, "seed=0", "workers=1")
    assert len(folder_bits(here)) == runs


def variant_of(folder):
    return json.loads((folder.path / "run.json").read_text())["plan"]["settings"]["variant"]


def test_a_module_and_a_loss_from_outside_learn_repeat_and_retrain_when_edited(here, examples, tmp_path):
    own = [
        "run",
        "--config-dir",
        str(examples),
        "policy.model=residual:Residual",
        "steps=60000",
        "report=false",
    ]
    command(here, *own, "variant=trpo,clipped", "seed=range(6)")
    # A module's bits depend on the processor, and with them which seed's last policy is in a dip.
    for variant in ("trpo", "clipped"):
        assert (
            mean(each.result().final for each in Workspace().folders() if variant_of(each) == variant) >= 450
        )
    for folder in Workspace().folders():
        assert max(each["metrics"].get("train/return", 0) for each in folder.records()) >= 450
        assert all(
            each["metrics"]["update/kl"] <= each["metrics"].get("update/delta", 1)
            for each in folder.records()
        )
    command(tmp_path / "alone", *own, "variant=trpo,clipped", "seed=1")
    alone = folder_bits(tmp_path / "alone")
    assert len(alone) == 2
    assert alone.items() <= folder_bits(here).items()
    for identity in alone:
        assert "Identical" in command(here, "reproduce", identity)
    assert "mean return" in command(here, "evaluate", identity, "--episodes", "1")

    (examples / "losses.py").write_text((examples / "losses.py").read_text().replace("mean()", "sum()"))
    output = command(here, *own, "variant=trpo,clipped", "seed=0,1", "dry_run=true")
    assert "2 done already, 2 to train" in output
    assert "losses.py" in output
