"""A walk across a grid of ice, from its first cell to its last, past holes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from trpo_lab.envs.programs.base import Array, Program, Sizes

LAKES = {"4x4": (4, [5, 7, 11, 12]), "8x8": (8, [19, 29, 35, 41, 42, 46, 49, 52, 54, 59])}
"""Each map's side, and its holes as cells counted row by row."""

MOVES = np.array([(0, -1), (1, 0), (0, 1), (-1, 0)])
"""The change of row and column for left, down, right and up."""


@dataclass
class FrozenLake(Program):
    """The state is the cell's number."""

    map_name: str = "4x4"
    is_slippery: bool = True
    success_rate: float = 1 / 3

    max_steps = 100
    choices = (4,)
    step_draws = 1

    @classmethod
    def implements(cls, kwargs: dict[str, Any]) -> bool:
        return super().implements(kwargs) and kwargs.get("map_name", cls.map_name) in tuple(LAKES)

    def prepare(self) -> Sizes:
        side, holes = LAKES[self.map_name]
        cells = np.arange(side * side)
        places = np.stack(np.divmod(cells, side), axis=-1)
        neighbours = (places[:, None] + MOVES).clip(0, side - 1) @ (side, 1)
        self._neighbour = self.xp.asarray(neighbours.ravel())
        self._reward = self.xp.asarray((cells == cells[-1]).astype(np.float64))
        self._ends = self.xp.asarray(np.isin(cells, [*holes, len(cells) - 1]))
        self._cells = self.xp.asarray(cells[:, None].astype(np.float64))
        return Sizes(state=1, observation=len(cells), start_draws=0)

    def start(self, state: Array, uniform: Array) -> None:
        state[0] = 0.0

    def step(self, state: Array, action: Array, uniform: Array) -> tuple[Array, Array]:
        heading = action[0]
        if self.is_slippery:
            # A slip turns the move a quarter to either side, each as likely as the other.
            slip = (1 - self.success_rate) / 2
            heading = (heading + 3 + (uniform[0] >= slip) + (uniform[0] >= 1 - slip)) % 4
        cell = self._neighbour[self.xp.asarray(4 * state[0] + heading, dtype=self.xp.int64)]
        state[0] = cell
        return self._reward[cell], self._ends[cell]

    def observe(self, state: Array, features: Array) -> None:
        features[:] = state == self._cells
