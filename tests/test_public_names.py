"""Users' programs import these, as the manual of 0.1.0 showed them. None may move."""

import pkgutil

import pytest

NAMES = {
    "trpo_lab": ["train", "load", "compare", "load_policy"],
    "trpo_lab.errors": ["UserError"],
    "trpo_lab.core.problem": ["Problem", "Proposal"],
    "trpo_lab.core.regions": ["Region", "Direction", "KLRegion", "L2Ball"],
    "trpo_lab.core.surrogate": ["Point"],
    "trpo_lab.core.schedules": ["Progress"],
    "trpo_lab.core.kernels": ["matmul"],
    **{
        f"trpo_lab.core.updates.{name}": [name]
        for name in ("natural", "projected", "lagrangian", "clip", "penalty", "ppo")
    },
    "trpo_lab.core.updates.pg": ["policy_gradient"],
}


@pytest.mark.parametrize("target", [f"{module}:{name}" for module in NAMES for name in NAMES[module]])
def test_a_released_name_imports(target):
    assert callable(pkgutil.resolve_name(target))
