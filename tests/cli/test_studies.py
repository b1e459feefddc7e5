import json
import re

import pandas as pd
import pytest
from commands import TINY

from trpo_lab.cli.run import run

STUDY = """
arms:
  natural: {vary: lr, values: [0.001, 0.01]}
  clip: {settings: {variant: clip}, tune: lr, grid: [0.001, 0.01]}
  plain: {}
claims:
  flat: {text: Flat., kind: insensitive, arm: natural}
  wins: {text: Wins., kind: beats, a: clip, b: plain}
"""


@pytest.mark.more
def test_a_users_study_runs_and_a_moved_margin_is_owned_up_to(here, capsys):
    (here / "study").mkdir()
    (here / "study/mine.yaml").write_text(STUDY)
    changes = ["seed=range(3)", "study.claims.wins.margin=0.5", "report=true", "hydra.sweep.dir=out"]
    # TINY changes the task, so the preset's scale is gone, and without one no mean is judged.
    run(["--config-dir", ".", "study=mine", *TINY, "env.floor=0", "env.reference=40", *changes])
    assert "study.claims.wins.margin=0.5, in place of the study's own" in capsys.readouterr().out
    flat, wins = json.loads((here / "out/report/report.json").read_text())["claims"]
    assert flat["verdict"] == "untestable"
    assert "lr" in flat["sentence"]
    assert (wins["verdict"], wins["by"], wins["margin"]) == ("inconclusive", "mean", 0.5)
    assert wins["seeds"] == {"clip": {"CartPole-v1": 3}, "plain": {"CartPole-v1": 3}}
    means = pd.read_csv(here / "out/report/tables/runs.csv").groupby("arm").final.mean()
    assert means["clip"] != means["plain"]
    assert wins["estimate"] == pytest.approx((means["clip"] - means["plain"]) / 40)


def test_a_dry_run_gives_a_whole_grid_one_row(here, capsys):
    run(["study=variants", "env=CartPole-v1", "dry_run=true"])
    rows = re.findall(r"clip on CartPole-v1, (\w+)\W+(\d+)\W+(\d+ to \d+)", capsys.readouterr().out)
    assert rows == [
        ("tuning", "90", "1000000 to 1000009"),
        ("fresh", "10", "0 to 9"),
        ("tuning", "90", "1000000 to 1000009"),
        ("fresh", "200", "0 to 199"),
    ]
