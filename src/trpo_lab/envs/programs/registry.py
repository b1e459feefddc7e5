"""Which ids and kwargs have a program."""

from collections.abc import Mapping
from typing import Any

from trpo_lab.envs.programs.base import Program
from trpo_lab.envs.programs.classic import (
    Acrobot,
    CartPole,
    Classic,
    ContinuousMountainCar,
    FrozenLake,
    MountainCar,
    Pendulum,
    Point,
)
from trpo_lab.envs.programs.locomotion import Ant, HalfCheetah, Hopper, Swimmer, Walker

PROGRAMS: dict[str, type[Program]] = {
    "Acrobot-v1": Acrobot,
    "CartPole-v1": CartPole,
    "FrozenLake-v1": FrozenLake,
    "MountainCar-v0": MountainCar,
    "MountainCarContinuous-v0": ContinuousMountainCar,
    "Pendulum-v1": Pendulum,
    "Point-v0": Point,
    "Ant-v5": Ant,
    "HalfCheetah-v5": HalfCheetah,
    "Hopper-v5": Hopper,
    "Swimmer-v5": Swimmer,
    "Walker2d-v5": Walker,
}

TIME_LIMIT = "max_episode_steps"
NO_LIMIT = -1
WRAPPERS, INFO = "env.wrappers", "env.info"
"""They travel among the kwargs, and no program implements them."""


def own_kwargs(kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """The kwargs that are the environment's, which the time limit is not."""
    return {name: value for name, value in kwargs.items() if name != TIME_LIMIT}


def time_limit(kwargs: Mapping[str, Any], default: int) -> int | None:
    limit = kwargs.get(TIME_LIMIT) or default
    return None if limit == NO_LIMIT else limit


def find_program(env_id: str, kwargs: Mapping[str, Any]) -> type[Program] | None:
    program = PROGRAMS.get(env_id)
    return program if program and program.implements(own_kwargs(kwargs)) else None


def is_small_task(env_id: str, kwargs: Mapping[str, Any]) -> bool:
    """Whether the kernels step it."""
    program = find_program(env_id, kwargs)
    return program is not None and issubclass(program, Classic)
