"""Another sweeper's batches make one sweep, with one report."""

import json
import os
import re
import shlex

import pandas as pd
import pytest
from commands import ROOT, TINY, command

# Like Optuna's, it launches its next trial when it has the last one's score.
PLUGIN = """
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper


class Halving(BasicSweeper):
    def sweep(self, arguments):
        for trial in range(3):
            self.launcher.launch([[*arguments, f"delta={0.04 / 2**trial}"]], initial_job_idx=trial)
"""
SMALL = [*TINY, "seed=range(2)", "report=true", "workers=1", "hydra/sweeper=basic"]


def the_report(folder, output):
    (page,) = re.findall(r"Report: (.*)", output)
    return (folder / page).parent, json.loads((folder / page).with_suffix(".json").read_text())


@pytest.mark.more
def test_a_search_reports_every_trial_and_how_to_confirm_the_best(here, tmp_path):
    (tmp_path / "hydra_plugins").mkdir()
    (tmp_path / "hydra_plugins/halving.py").write_text(PLUGIN)
    env = {"PYTHONPATH": os.pathsep.join([str(ROOT / "src"), str(tmp_path)])}
    output = command(
        here, "run", "-m", *SMALL, "hydra.sweeper._target_=hydra_plugins.halving.Halving", env=env
    )
    folder, data = the_report(here, output)
    trials = pd.read_csv(folder / "tables/trials.csv")
    assert trials["Arm"].tolist() == ["delta=0.04", "delta=0.02", "delta=0.01"]
    assert data["claims"] == []
    assert the_report(here, command(here, "report"))[1]["arms"] == data["arms"]

    folder, _ = the_report(here, command(here, *shlex.split(data["open"]["command"])[1:]))
    assert pd.read_csv(folder / "tables/runs.csv")["seed"].tolist() == [2, 3]
    best = trials["Arm"][trials["Final return"].idxmax()]
    assert f" {best} " in (folder / "report.md").read_text()

    # Hydra's own sweeper lists its jobs beforehand, so they keep their verdicts.
    output = command(here, "run", "-m", *SMALL, "hydra.sweeper.max_batch_size=1", "delta=0.04,0.02,0.01")
    assert len(the_report(here, output)[1]["claims"]) == 3
