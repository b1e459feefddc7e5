import numpy as np
import pytest

from trpo_lab.analysis.studies.declaration import parse_study
from trpo_lab.errors import UserError

STUDY = {"name": "demo", "arms": {"a": {"tune": "lr", "vary": "lr"}}}


@pytest.mark.parametrize("grid", ["tuning", "sensitivity"])
def test_a_grid_whose_rounded_values_can_repeat_is_refused(grid):
    with pytest.raises(UserError, match=f"study.{grid}: 49 points .* Use fewer points"):
        parse_study(STUDY | {grid: {"points": 49, "decades": 0.1}})


def test_the_finest_grid_allowed_repeats_no_value_around_any_centre():
    multiples = parse_study(STUDY | {"tuning": {"points": 47, "decades": 0.1}}).tuning.multiples()
    for centre in np.logspace(0, 1, 500):
        assert len({f"{centre * multiple:.3g}" for multiple in multiples}) == 47
