"""The crossing between an environment's flat arrays and the core's [run, copy] tensors."""

import numpy as np
import torch
from torch import Tensor

from trpo_lab.envs.interface import Step
from trpo_lab.envs.programs.base import Array, Library


class Buffers:
    """The fields of a `Step` as arrays [run · copy, ...], which an environment fills in place.

    Where the arrays and the tensors are on one device they share their memory, and crossing costs nothing.
    """

    def __init__(
        self, xp: Library, population: tuple[int, ...], features: int, as_bytes: bool = False
    ) -> None:
        self._on_host = xp is np
        self._device = torch.get_default_device()
        self._shared = not self._on_host or self._device.type == "cpu"
        self._population = population
        count = int(np.prod(population))
        self.observation = xp.zeros((count, features), dtype=xp.uint8 if as_bytes else xp.float32)
        self.reached = xp.zeros((count, features), dtype=xp.uint8 if as_bytes else xp.float32)
        self.reward = xp.zeros(count, dtype=xp.float64)
        self.terminated = xp.zeros(count, dtype=xp.bool)
        self.truncated = xp.zeros(count, dtype=xp.bool)
        self._step = self._tensors()

    def flat(self, tensor: Tensor) -> Array:
        """[run, copy, ...] as an array [run · copy, ...]."""
        array = tensor.numpy(force=True) if self._on_host else tensor.detach().to(self._device)
        return array.reshape(-1, *array.shape[2:])

    def tensor(self, array: Array) -> Tensor:
        """[run · copy, ...] as a tensor [run, copy, ...]."""
        return torch.as_tensor(array.reshape(*self._population, *array.shape[1:]), device=self._device)

    def blank(self, idle: Array) -> None:
        """Give the idle copies (bool [run · copy]) an outcome that is finite and ends no episode."""
        self.observation[idle] = self.reached[idle] = self.reward[idle] = 0
        self.terminated[idle] = self.truncated[idle] = False

    def step(self) -> Step:
        return self._step if self._shared else self._tensors()

    def _tensors(self) -> Step:
        return Step(*(self.tensor(getattr(self, field)) for field in Step._fields))
