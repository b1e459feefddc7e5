"""A car too weak to climb out of a valley without rocking (Moore, 1990)."""

from dataclasses import dataclass

from trpo_lab.envs.programs.base import Array, Program, Sizes, indicator

WALL, FAR_END = -1.2, 0.6
MAX_SPEED = 0.07
GRAVITY = 0.0025


@dataclass
class Car(Program):
    """The state is the position and the velocity."""

    goal_velocity: float = 0.0

    def prepare(self) -> Sizes:
        return Sizes(state=2, observation=2, start_draws=1)

    def start(self, state: Array, uniform: Array) -> None:
        state[0] = 0.2 * uniform[0] - 0.6

    def drive(self, state: Array, push: Array, goal: float) -> Array:
        """Move the car, and say whether it has arrived."""
        position, velocity = state[0], state[1]
        velocity[:] = (velocity + (push - GRAVITY * self.xp.cos(3 * position))).clip(-MAX_SPEED, MAX_SPEED)
        position[:] = (position + velocity).clip(WALL, FAR_END)
        velocity[(position == WALL) & (velocity < 0)] = 0.0
        return (position >= goal) & (velocity >= self.goal_velocity)


class MountainCar(Car):
    max_steps = 200
    choices = (3,)

    def step(self, state: Array, action: Array, uniform: Array) -> tuple[Array, Array]:
        return -1.0, self.drive(state, 0.001 * (action[0] - 1), goal=0.5)


class ContinuousMountainCar(Car):
    max_steps = 999
    action_limit = 1.0

    def step(self, state: Array, action: Array, uniform: Array) -> tuple[Array, Array]:
        throttle = action[0]
        arrived = self.drive(state, 0.0015 * throttle, goal=0.45)
        return 100 * indicator(self.xp, arrived) - 0.1 * throttle * throttle, arrived
