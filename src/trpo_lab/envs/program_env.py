"""Runs a program as a batched environment: time limits, resets, idle copies and saved state."""

import math

import numpy as np
import torch
from torch import Tensor

from trpo_lab.envs.buffers import Buffers
from trpo_lab.envs.interface import EnvShape, Step
from trpo_lab.envs.programs.base import Array, Program
from trpo_lab.envs.streams import Uniform

EVERY = slice(None)


class ProgramEnv:
    """All the copies of a population, laid side by side along one axis."""

    def __init__(
        self, program: Program, keys: np.ndarray, max_steps: int | None, scale_actions: bool = False
    ) -> None:
        xp, sizes = program.xp, program.sizes
        self.shape = EnvShape(sizes.observation, sizes.action, program.choices, max_steps)
        self._program, self._xp = program, xp
        self._scales = scale_actions and math.isfinite(program.action_limit)
        self._out = Buffers(xp, keys.shape, sizes.observation)
        self._start_draws = Uniform(xp, sizes.start_draws)
        self._step_draws = Uniform(xp, program.step_draws) if program.step_draws else None
        self._streams = xp.asarray(keys.astype(np.uint64).ravel().view(np.int64))
        self._variables = xp.zeros((sizes.state, keys.size), dtype=xp.float64)
        self._elapsed = xp.zeros(keys.size, dtype=xp.int64)

    def reset(self) -> Tensor:
        self._start(self._xp.arange(len(self._streams)))
        return self._out.step().observation

    # A run that overflows is the trainer's to report, as diverged.
    @np.errstate(over="ignore", invalid="ignore")
    def step(self, action: Tensor, active: Tensor | None = None) -> Step:
        out, xp = self._out, self._xp
        actions = xp.asarray(out.flat(action), dtype=xp.float64)
        if self._scales:
            actions = actions * self._program.action_limit
        if self.shape.choices is None:
            actions = actions.clip(-self._program.action_limit, self._program.action_limit)
        moving = None if active is None else out.flat(active)
        self._advance(actions, EVERY if moving is None else xp.where(moving)[0])
        if moving is not None:
            out.blank(~moving)
        (ended,) = xp.where(out.terminated | out.truncated)
        if len(ended):
            self._start(ended)
        return out.step()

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
        """Step the chosen copies. The others keep their state and draw nothing."""
        out, state = self._out, self._variables[:, which]
        uniform = self._step_draws.draw(self._streams, which) if self._step_draws else None
        out.reward[which], out.terminated[which] = self._program.step(state, actions[which].T, uniform)
        if which is not EVERY:  # Indexing with an array made a copy.
            self._variables[:, which] = state
        self._elapsed[which] += 1
        if self.shape.max_steps is not None:
            out.truncated[:] = self._elapsed >= self.shape.max_steps
        self._program.observe(self._variables, out.reached.T)
        out.observation[:] = out.reached

    def _start(self, which: Array) -> None:
        xp, sizes = self._xp, self._program.sizes
        state = xp.zeros((sizes.state, len(which)), dtype=xp.float64)
        features = xp.empty((sizes.observation, len(which)), dtype=xp.float32)
        self._program.start(state, self._start_draws.draw(self._streams, which))
        self._program.observe(state, features)
        self._variables[:, which] = state
        self._elapsed[which] = 0
        self._out.observation[which] = features.T
