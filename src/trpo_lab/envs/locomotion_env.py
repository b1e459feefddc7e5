"""A locomotion task as a batched environment: time limits, resets, idle copies and saved state."""

import numpy as np
import torch
from torch import Tensor

from trpo_lab.compiled import draws
from trpo_lab.envs.buffers import Buffers
from trpo_lab.envs.interface import EnvShape, Step
from trpo_lab.envs.programs.locomotion import Array, Locomotion

EVERY = slice(None)


class LocomotionEnv:
    """All the copies of a population, laid side by side along one axis."""

    def __init__(
        self, program: Locomotion, keys: np.ndarray, max_steps: int | None, scale_actions: bool = False
    ) -> None:
        self.shape = EnvShape(program.observed(), program.physics.model.nu, None, max_steps)
        self._program, self._action_scale = program, program.action_scale(scale_actions)
        self._out = Buffers(keys.shape, self.shape.observation_size)
        self._streams = draws.streams_of(keys.ravel()).numpy()
        self._variables = np.zeros((program.physics.size, keys.size))
        self._elapsed = np.zeros(keys.size, np.int64)

    def reset(self) -> Tensor:
        self._start(np.arange(len(self._streams)))
        return self._out.step.observation

    # A run that overflows is the trainer's to report, as diverged.
    @np.errstate(over="ignore", invalid="ignore")
    def step(self, action: Tensor, active: Tensor | None = None) -> Step:
        out, limit = self._out, self._program.action_limit
        actions = (out.flat(action).astype(np.float64) * self._action_scale).clip(-limit, limit)
        moving = None if active is None else out.flat(active)
        self._advance(actions, EVERY if moving is None else np.where(moving)[0])
        if moving is not None:
            out.blank(~moving)
        (ended,) = np.where(out.terminated | out.truncated)
        if len(ended):
            self._start(ended)
        return out.step

    def take_tallies(self) -> dict[str, Tensor]:
        return {}

    def state(self) -> dict[str, Tensor]:
        return {
            name: self._out.tensor(array).clone(memory_format=torch.contiguous_format)
            for name, array in self._saved().items()
        }

    def restore(self, state: dict[str, Tensor]) -> None:
        for name, array in self._saved().items():
            array[:] = self._out.flat(state[name])

    def close(self) -> None:
        """A program holds nothing but memory."""

    def _saved(self) -> dict[str, Array]:
        return {"variables": self._variables.T, "elapsed": self._elapsed, "streams": self._streams}

    def _advance(self, actions: Array, which: Array) -> None:
        """Step the chosen copies. The others keep their state."""
        out, state = self._out, self._variables[:, which]
        out.reward[which], out.terminated[which] = self._program.step(state, actions[which].T)
        if which is not EVERY:  # Indexing with an array made a copy.
            self._variables[:, which] = state
        self._elapsed[which] += 1
        if self.shape.max_steps is not None:
            out.truncated[:] = self._elapsed >= self.shape.max_steps
        self._program.observe(self._variables, out.reached.T)
        out.observation[:] = out.reached

    def _start(self, which: Array) -> None:
        program, streams = self._program, torch.from_numpy(self._streams[which])
        model, state = program.physics.model, np.zeros((program.physics.size, len(which)))
        features = np.empty((self.shape.observation_size, len(which)), np.float32)
        uniform, normal = draws.uniform(streams, model.nq + model.nv), draws.normal(streams, model.nv)
        program.start(state, 2 * uniform.numpy().T - 1, normal.numpy().T)
        self._streams[which] = streams.numpy()
        self._program.observe(state, features)
        self._variables[:, which] = state
        self._elapsed[which] = 0
        self._out.observation[which] = features.T
