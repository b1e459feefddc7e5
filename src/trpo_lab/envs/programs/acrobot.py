"""Two links hanging in a chain, with a motor at the elbow (Sutton, 1996).

Both links have unit mass, length and moment of inertia, and their centres of mass lie halfway along. The
numbers in the equations of motion follow from that.
"""

import math
from dataclasses import dataclass

from trpo_lab.envs.programs.base import Array, Program, Sizes, centred, indicator, wrapped

GRAVITY = 9.8
DT = 0.2
MAX_SPINS = (4 * math.pi, 9 * math.pi)


@dataclass
class Acrobot(Program):
    """The state is the shoulder's and the elbow's angle, then their spins."""

    max_steps = 500
    choices = (3,)

    def prepare(self) -> Sizes:
        return Sizes(state=4, observation=6, start_draws=4)

    def start(self, state: Array, uniform: Array) -> None:
        state[:] = centred(uniform, 0.1)

    def step(self, state: Array, action: Array, uniform: Array) -> tuple[Array, Array]:
        torque = action[0] - 1
        # One step of the classical Runge-Kutta method.
        first = self._rate(state, torque)
        second = self._rate(state + DT / 2 * first, torque)
        third = self._rate(state + DT / 2 * second, torque)
        fourth = self._rate(state + DT * third, torque)
        state += DT / 6 * (first + 2 * (second + third) + fourth)
        state[:2] = wrapped(state[:2])
        for spin, limit in zip(state[2:], MAX_SPINS, strict=True):
            spin[:] = spin.clip(-limit, limit)
        raised = self.xp.cos(state[0]) + self.xp.cos(state[0] + state[1]) < -1
        return indicator(self.xp, raised) - 1, raised

    def observe(self, state: Array, features: Array) -> None:
        features[0:4:2] = self.xp.cos(state[:2])
        features[1:4:2] = self.xp.sin(state[:2])
        features[4:] = state[2:]

    def _rate(self, state: Array, torque: Array) -> Array:
        """The state's derivative. The mass matrix is [[inertia, coupling], [coupling, 1.25]]."""
        xp = self.xp
        shoulder, elbow, shoulder_spin, elbow_spin = state[0], state[1], state[2], state[3]
        cos, half_sin = xp.cos(elbow), 0.5 * xp.sin(elbow)
        inertia, coupling = cos + 3.5, 0.5 * cos + 1.25
        forearm_weight = (-0.5 * GRAVITY) * xp.sin(shoulder + elbow)
        coriolis = half_sin * elbow_spin * (elbow_spin + 2 * shoulder_spin)
        on_shoulder = coriolis + forearm_weight - (1.5 * GRAVITY) * xp.sin(shoulder)
        on_elbow = torque + forearm_weight - half_sin * shoulder_spin * shoulder_spin
        rate = xp.empty_like(state)
        rate[:2] = state[2:]
        share = coupling / inertia
        rate[3] = (on_elbow - share * on_shoulder) / (1.25 - share * coupling)
        rate[2] = on_shoulder / inertia - share * rate[3]
        return rate
