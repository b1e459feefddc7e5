"""The small tasks: their sizes and settings. Their dynamics are in `compiled/source/tasks.py`."""

from dataclasses import astuple, dataclass
from typing import Any, ClassVar

import numpy as np

from trpo_lab.compiled import layout
from trpo_lab.envs.programs.base import Program

LAKES = {"4x4": (4, [5, 7, 11, 12]), "8x8": (8, [19, 29, 35, 41, 42, 46, 49, 52, 54, 59])}
"""Each map's side, and its holes as cells counted row by row."""

_MOVES = np.array([(0, -1), (1, 0), (0, 1), (-1, 0)])
"""The change of row and column for left, down, right and up."""


@dataclass
class Classic(Program):
    """An action is one number."""

    kind: ClassVar[int]
    variables: ClassVar[int] = 2
    angles: ClassVar[int] = 0
    """How many of the first variables are seen as a cosine and a sine."""

    def observed(self) -> int:
        return self.variables + self.angles

    def constants(self) -> list[float]:
        return [float(each) for each in astuple(self)]


@dataclass
class CartPole(Classic):
    """Barto, Sutton and Anderson 1983: the cart's position and velocity, and the pole's angle and spin."""

    sutton_barto_reward: bool = False

    kind, variables, max_steps, choices = layout.CARTPOLE, 4, 500, (2,)


@dataclass
class Pendulum(Classic):
    """A rod of unit mass and length, with a weak motor: its angle from upright, and its spin."""

    g: float = 10.0

    kind, angles, max_steps, action_limit = layout.PENDULUM, 1, 200, 2.0


class Acrobot(Classic):
    """Sutton 1996: the shoulder's and the elbow's angle, then their spins. The motor is at the elbow."""

    kind, variables, angles, max_steps, choices = layout.ACROBOT, 4, 2, 500, (3,)


@dataclass
class Car(Classic):
    """Moore 1990: the position and velocity of a car too weak to leave a valley without rocking."""

    goal_velocity: float = 0.0


class MountainCar(Car):
    kind, max_steps, choices = layout.MOUNTAIN_CAR, 200, (3,)


class ContinuousMountainCar(Car):
    kind, max_steps, action_limit = layout.CONTINUOUS_MOUNTAIN_CAR, 999, 1.0


@dataclass
class Point(Classic):
    """A position in the plane, which an action moves along the diagonal. The reward is taken after."""

    start_std: float = 0.0

    kind, max_steps = layout.POINT, 100


@dataclass
class FrozenLake(Classic):
    """The number of a cell, on a walk from a grid's first to its last, past holes."""

    map_name: str = "4x4"
    is_slippery: bool = True
    success_rate: float = 1 / 3

    kind, variables, max_steps, choices = layout.FROZEN_LAKE, 1, 100, (4,)

    @classmethod
    def implements(cls, kwargs: dict[str, Any]) -> bool:
        return super().implements(kwargs) and kwargs.get("map_name", cls.map_name) in tuple(LAKES)

    def observed(self) -> int:
        return LAKES[self.map_name][0] ** 2

    def constants(self) -> list[float]:
        """The chance of a slip to each side; then each cell's four neighbours, and whether it is an end."""
        side, holes = LAKES[self.map_name]
        cells = np.arange(side * side)
        places = np.stack(np.divmod(cells, side), axis=-1)
        neighbours = (places[:, None] + _MOVES).clip(0, side - 1) @ (side, 1)
        table = np.column_stack([neighbours, np.isin(cells, [*holes, cells[-1]])])
        return [(1 - self.success_rate) / 2 if self.is_slippery else 0.0, *table.ravel().tolist()]
