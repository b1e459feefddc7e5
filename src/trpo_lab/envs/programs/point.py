"""A point in the plane that a scalar action moves along the diagonal."""

from dataclasses import dataclass

from trpo_lab.envs.programs.base import Array, Program, Sizes, normal


@dataclass
class Point(Program):
    """The state is the position. The reward is taken after the move."""

    start_std: float = 0.0

    max_steps = 100

    def prepare(self) -> Sizes:
        return Sizes(state=2, observation=2, start_draws=4)

    def start(self, state: Array, uniform: Array) -> None:
        state += self.start_std * normal(self.xp, uniform)

    def step(self, state: Array, action: Array, uniform: Array) -> tuple[Array, Array]:
        state += action
        squares = state * state
        return -(squares[0] + squares[1]), False
