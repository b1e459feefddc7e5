"""A small built-in task as a batched environment. Kernels step it, on the CPU whatever the device."""

import numpy as np
import torch
from torch import Tensor

from trpo_lab.compiled.draws import streams_of
from trpo_lab.compiled.library import HOST
from trpo_lab.compiled.task import Copies
from trpo_lab.envs.interface import EnvShape, Step
from trpo_lab.envs.programs.classic import Classic

_SAVED = ("variables", "elapsed", "streams")


class ClassicEnv:
    def __init__(
        self, program: Classic, keys: np.ndarray, max_steps: int | None, scale_actions: bool = False
    ) -> None:
        self.shape = EnvShape(program.observed(), 1, program.choices, max_steps)
        task = [program.kind, program.variables, program.observed(), max_steps or 0, bool(program.choices)]
        constants = [program.action_scale(scale_actions), program.action_limit, *program.constants()]
        streams, self._device = streams_of(keys), torch.get_default_device()
        self.copies = Copies(
            streams.new_tensor(task),
            streams.new_tensor(constants, dtype=torch.float64),
            streams.new_zeros(*keys.shape, program.variables, dtype=torch.float64),
            torch.zeros_like(streams),
            streams,
        )
        self._every = torch.ones_like(streams, dtype=torch.bool)

    def reset(self) -> Tensor:
        return self.copies.reset().to(self._device)

    def step(self, action: Tensor, active: Tensor | None = None) -> Step:
        outcome = self.copies.step(action.to(HOST), self._every if active is None else active.to(HOST))
        return Step._make(each.to(self._device) for each in outcome)

    def take_tallies(self) -> dict[str, Tensor]:
        return {}

    def state(self) -> dict[str, Tensor]:
        return {name: getattr(self.copies, name).to(self._device, copy=True) for name in _SAVED}

    def restore(self, state: dict[str, Tensor]) -> None:
        for name in _SAVED:
            getattr(self.copies, name).copy_(state[name].to(HOST))

    def close(self) -> None:
        """It holds nothing but memory."""
