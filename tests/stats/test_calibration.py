"""The error rates and the seeds that docs/statistics.md publishes, by the script that it names."""

import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
REAL = ROOT.parent / "shared/data/halfcheetah/sac_final_returns.txt"
SCRIPT = ROOT / "benchmarks/calibration.py"
calibration = SimpleNamespace(**runpy.run_path(str(SCRIPT)))
POPULATIONS = calibration.populations(None)


@pytest.mark.parametrize("lead", [0, 0.1])
@pytest.mark.parametrize("name", POPULATIONS)
def test_the_simulated_arms_are_exactly_as_far_apart_as_they_claim(name, lead):
    for a, b in calibration.apart(POPULATIONS[name], lead):
        assert a.mean() - b.mean() == pytest.approx(lead, abs=1e-12)
        assert 0 <= min(*a, *b) <= max(*a, *b) <= 1


@pytest.mark.parametrize("case", calibration.CASES)
def test_false_rates_when_runs_collapse(case):
    assert calibration.false_rates(case, "5% collapse", POPULATIONS["5% collapse"], 500).max() <= 0.05


def test_the_simulation_does_catch_a_test_that_fails():
    assert calibration.classical_rates("5% collapse", POPULATIONS["5% collapse"], 100, "Welch").max() > 0.3


def test_the_seeds_needed():
    normal = calibration.normal
    assert calibration.seeds_needed(normal(0.6, 0.1), normal(0.4, 0.1), 400)["By mean"].mean() <= 30
    assert (
        np.mean(calibration.seeds_needed(normal(0.55, 0.05), normal(0.45, 0.05), 400)["By rank"] <= 20) >= 0.9
    )


@pytest.mark.slow
@pytest.mark.skipif(not REAL.exists(), reason="needs the real returns")
def test_the_published_tables_are_the_scripts_and_no_false_rate_is_over_five_percent():
    tables = (
        subprocess.check_output([sys.executable, SCRIPT, "--real", REAL], text=True).strip().split("\n\n")
    )
    manual = (ROOT / "docs/statistics.md").read_text()
    assert [table for table in tables if table not in manual] == []
    ours = [row.split("|")[2:] for row in tables[-1].splitlines()[2:] if "*" not in row]
    assert max(float(cell.strip(" %")) for row in ours for cell in row if cell.strip()) <= 5
