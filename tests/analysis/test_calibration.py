"""The error rates that docs/statistics.md publishes, by the script that it names."""

import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
REAL = ROOT.parent / "shared/data/halfcheetah/sac_final_returns.txt"
calibration = runpy.run_path(str(ROOT / "analysis/calibration.py"))


def check(shape, seeds, trials):
    if shape == "real" and not REAL.exists():
        pytest.skip("needs the real returns")
    rates = calibration["rates"](
        calibration["shapes"](REAL if shape == "real" else None)[shape], seeds, trials
    )
    errors = {name: rate for name, rate in rates.items() if not name.startswith("Power")}
    assert max(errors.values()) <= 0.05, errors
    if (shape, seeds) == ("normal", 10):
        assert rates["Power: gap of 2 SD"] >= 0.8


@pytest.mark.parametrize("shape", ["normal", "two-humped"])
def test_error_rates_at_ten_seeds(shape):
    check(shape, 10, trials=800)


@pytest.mark.slow
@pytest.mark.parametrize("seeds", calibration["SEEDS"])
@pytest.mark.parametrize("shape", ["normal", "skewed", "two-humped", "real"])
def test_the_published_error_rates(shape, seeds):
    check(shape, seeds, trials=8000)
