"""Chooses the fastest implementation of an environment."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from trpo_lab.envs.classic_env import ClassicEnv
from trpo_lab.envs.interface import BatchedEnv
from trpo_lab.envs.locomotion_env import LocomotionEnv
from trpo_lab.envs.programs.classic import Classic
from trpo_lab.envs.programs.locomotion import Locomotion
from trpo_lab.envs.programs.registry import find_program, own_kwargs, time_limit


def make_env(
    env_id: str,
    kwargs: Mapping[str, Any],
    keys: np.ndarray,
    scale_actions: bool = False,
    masked: bool = False,
) -> BatchedEnv:
    """One copy for each of `keys`, uint64 [run, copy], from which all of that copy's randomness comes.

    The id and kwargs are those that `trial.describe` has accepted. With `scale_actions`, [-1, 1] spans a box.
    """
    program = find_program(env_id, kwargs)
    if program is None:
        from trpo_lab.envs.adapter import GymnasiumAdapter  # The small tasks run without Gymnasium.

        return GymnasiumAdapter(env_id, kwargs, keys, scale_actions, masked)
    built, limit = program(**own_kwargs(kwargs)), time_limit(kwargs, program.max_steps)
    if isinstance(built, Classic):
        return ClassicEnv(built, keys, limit, scale_actions)
    assert isinstance(built, Locomotion)
    return LocomotionEnv(built, keys, limit, scale_actions)
