"""A rod of unit mass and length, swung upright by a weak motor."""

import math
from dataclasses import dataclass

from trpo_lab.envs.programs.base import Array, Program, Sizes, centred, wrapped

DT = 0.05
MAX_SPIN = 8.0


@dataclass
class Pendulum(Program):
    """The state is the angle from upright and the spin."""

    g: float = 10.0

    max_steps = 200
    action_limit = 2.0

    def prepare(self) -> Sizes:
        return Sizes(state=2, observation=3, start_draws=2)

    def start(self, state: Array, uniform: Array) -> None:
        state[0] = centred(uniform[0], math.pi)
        state[1] = centred(uniform[1], 1.0)

    def step(self, state: Array, action: Array, uniform: Array) -> tuple[Array, Array]:
        angle, spin, torque = state[0], state[1], action[0]
        error = wrapped(angle)
        reward = -0.001 * torque * torque - 0.1 * spin * spin - error * error
        spin += (1.5 * self.g * DT) * self.xp.sin(angle) + (3 * DT) * torque
        spin[:] = spin.clip(-MAX_SPIN, MAX_SPIN)
        angle += DT * spin
        return reward, False

    def observe(self, state: Array, features: Array) -> None:
        features[0] = self.xp.cos(state[0])
        features[1] = self.xp.sin(state[0])
        features[2] = state[1]
