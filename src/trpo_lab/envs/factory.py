"""Chooses the fastest implementation of an environment."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from trpo_lab.envs.interface import BatchedEnv
from trpo_lab.envs.program_env import ProgramEnv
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
        from trpo_lab.envs.adapter import GymnasiumAdapter  # Tensor programs run without Gymnasium.

        return GymnasiumAdapter(env_id, kwargs, keys, scale_actions, masked)
    # At these sizes the cost of an operation is its overhead, and NumPy's is a fraction of torch's.
    xp = torch if program.on_device and torch.get_default_device().type != "cpu" else np
    return ProgramEnv(
        program(xp, **own_kwargs(kwargs)), keys, time_limit(kwargs, program.max_steps), scale_actions
    )
