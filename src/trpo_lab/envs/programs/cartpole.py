"""A pole balanced on a cart (Barto, Sutton and Anderson, 1983), integrated by Euler's method."""

import math
from dataclasses import dataclass

from trpo_lab.envs.programs.base import Array, Program, Sizes, centred, indicator

GRAVITY = 9.8
TOTAL_MASS = 1.1
POLE_SHARE = 0.1 / TOTAL_MASS
HALF_LENGTH = 0.5
PUSH = 10.0 / TOTAL_MASS
MOMENT = POLE_SHARE * HALF_LENGTH
DT = 0.02
MAX_POSITION = 2.4
MAX_ANGLE = math.radians(12)


@dataclass
class CartPole(Program):
    """The state is the cart's position and velocity, and the pole's angle and spin."""

    sutton_barto_reward: bool = False

    max_steps = 500
    choices = (2,)

    def prepare(self) -> Sizes:
        return Sizes(state=4, observation=4, start_draws=4)

    def start(self, state: Array, uniform: Array) -> None:
        state[:] = centred(uniform, 0.05)

    def step(self, state: Array, action: Array, uniform: Array) -> tuple[Array, Array]:
        position, velocity, angle, spin = state[0], state[1], state[2], state[3]
        sin, cos = self.xp.sin(angle), self.xp.cos(angle)
        drive = action[0] * (2 * PUSH) - PUSH + MOMENT * spin * spin * sin
        lever = MOMENT * cos
        spin_rate = (GRAVITY * sin - cos * drive) / (HALF_LENGTH * 4 / 3 - lever * cos)
        position += DT * velocity
        angle += DT * spin
        velocity += DT * (drive - lever * spin_rate)
        spin += DT * spin_rate
        fallen = (abs(position) > MAX_POSITION) | (abs(angle) > MAX_ANGLE)
        return 0 - indicator(self.xp, fallen) if self.sutton_barto_reward else 1.0, fallen
