"""Gymnasium's v5 locomotion tasks: the rewards, endings and observations around MuJoCo's physics.

Sums are taken in Gymnasium's order and precision, so the rewards are the same to the bit.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from trpo_lab.envs.programs.base import Program

type Array = Any


def sum_of_squares(values: np.ndarray, dtype: type) -> np.ndarray:
    """[value, copy] to [copy]. NumPy adds in an order that follows the layout, so that is fixed first."""
    return np.square(values.T.astype(dtype, order="C")).sum(axis=1)


@dataclass
class Locomotion(Program):
    """Move along x with little effort. States are float64 [variable, copy], and actions [action, copy]."""

    ctrl_cost_weight: float = 1e-3
    forward_reward_weight: float = 1.0
    reset_noise_scale: float = 0.1
    exclude_current_positions_from_observation: bool = True

    max_steps = 1000
    action_limit = 1.0
    model_file: ClassVar[str]
    substeps: ClassVar[int] = 4
    ground_coordinates: ClassVar[int] = 1
    """How many of the first positions say where on the ground the robot is."""
    normal_start_velocity: ClassVar[bool] = False
    max_observed_velocity: ClassVar[float | None] = None
    contacts: ClassVar[bool] = False

    def __post_init__(self) -> None:
        from trpo_lab.envs.programs.physics import Physics  # MuJoCo is an extra.

        self.physics = Physics(self.model_file, self.substeps, self.contacts)
        model = self.physics.model
        hidden = self.ground_coordinates if self.exclude_current_positions_from_observation else 0
        self._observed = slice(hidden, model.nq + model.nv)
        self._velocity_features = slice(model.nq - hidden, model.nq + model.nv - hidden)

    def observed(self) -> int:
        return int(self._velocity_features.stop)

    def start(self, state: Array, centred: Array, normal: Array) -> None:
        """Fills the zeroed `state` from draws: in [−1, 1) for each position and velocity, and normal."""
        physics, scale, positions = self.physics, self.reset_noise_scale, self.physics.model.nq
        state[physics.position] = physics.model.qpos0[:, None] + scale * centred[:positions]
        state[physics.velocity] = scale * (normal if self.normal_start_velocity else centred[positions:])
        physics.settle(state)

    def step(self, state: Array, action: Array) -> tuple[Array, Array]:
        """Advances `state` in place. Returns the reward and whether the episode has terminated."""
        physics = self.physics
        before = state[physics.x].copy()
        physics.step(state, action)
        progress = self.forward_reward_weight * ((state[physics.x] - before) / physics.dt)
        return self.outcome(state, progress, self.ctrl_cost_weight * sum_of_squares(action, np.float32))

    def outcome(self, state: Array, progress: Array, cost: Array) -> tuple[Array, Array]:
        return progress - cost, False

    def observe(self, state: Array, features: Array) -> None:
        features[: self._velocity_features.stop] = state[self._observed]
        if limit := self.max_observed_velocity:
            features[self._velocity_features] = state[self.physics.velocity].clip(-limit, limit)


@dataclass
class HalfCheetah(Locomotion):
    ctrl_cost_weight: float = 0.1

    model_file = "half_cheetah.xml"
    substeps = 5
    normal_start_velocity = True


@dataclass
class Swimmer(Locomotion):
    ctrl_cost_weight: float = 1e-4

    model_file = "swimmer.xml"
    ground_coordinates = 2


@dataclass
class Upright(Locomotion):
    """A robot that is paid for staying up, and whose episode ends when it does not."""

    healthy_reward: float = 1.0
    terminate_when_unhealthy: bool = True

    @abstractmethod
    def healthy(self, state: Array) -> Array:
        """bool [copy]"""

    def outcome(self, state: Array, progress: Array, cost: Array) -> tuple[Array, Array]:
        healthy = self.healthy(state)
        return progress + healthy * self.healthy_reward - cost, self.terminate_when_unhealthy and ~healthy


@dataclass
class Hopper(Upright):
    reset_noise_scale: float = 5e-3

    model_file = "hopper.xml"
    max_observed_velocity = 10.0

    def healthy(self, state: Array) -> Array:
        height, pitch = state[1], state[2]
        tame = abs(state[2 : self.physics.velocity.stop]).max(axis=0) < 100
        return tame & (height > 0.7) & (abs(pitch) < 0.2)


@dataclass
class Walker(Upright):
    reset_noise_scale: float = 5e-3

    model_file = "walker2d_v5.xml"
    max_observed_velocity = 10.0

    def healthy(self, state: Array) -> Array:
        height, pitch = state[1], state[2]
        return (height > 0.8) & (height < 2.0) & (abs(pitch) < 1.0)


@dataclass
class Ant(Upright):
    ctrl_cost_weight: float = 0.5
    contact_cost_weight: float = 5e-4
    include_cfrc_ext_in_observation: bool = True

    model_file = "ant.xml"
    substeps = 5
    ground_coordinates = 2
    normal_start_velocity = True
    contacts = True

    def observed(self) -> int:
        forces: int = 6 * (self.physics.model.nbody - 1) if self.include_cfrc_ext_in_observation else 0
        return super().observed() + forces

    def healthy(self, state: Array) -> Array:
        height = state[2]
        return (
            np.isfinite(state[: self.physics.velocity.stop]).all(axis=0) & (height >= 0.2) & (height <= 1.0)
        )

    def outcome(self, state: Array, progress: Array, cost: Array) -> tuple[Array, Array]:
        impact = self.contact_cost_weight * sum_of_squares(self._forces(state), np.float64)
        return super().outcome(state, progress, cost + impact)

    def observe(self, state: Array, features: Array) -> None:
        super().observe(state, features)
        if self.include_cfrc_ext_in_observation:
            features[self._velocity_features.stop :] = self._forces(state)[6:]  # The first body is the world.

    def _forces(self, state: Array) -> Array:
        return state[self.physics.forces].clip(-1.0, 1.0)
