"""The crossing between an environment's flat arrays and the core's [run, copy] tensors."""

import numpy as np
import torch
from torch import Tensor

from trpo_lab.envs.interface import Step


class Buffers:
    """The fields of a `Step` as arrays [run · copy, ...], which an environment fills in place.

    The arrays and the tensors share their memory, so crossing costs nothing.
    """

    def __init__(self, population: tuple[int, ...], features: int, as_bytes: bool = False) -> None:
        self._population, count = population, int(np.prod(population))
        self.observation = np.zeros((count, features), np.uint8 if as_bytes else np.float32)
        self.reached = np.zeros_like(self.observation)
        self.reward = np.zeros(count)
        self.terminated, self.truncated = np.zeros(count, bool), np.zeros(count, bool)
        self.step = Step(*(self.tensor(getattr(self, field)) for field in Step._fields))

    def flat(self, tensor: Tensor) -> np.ndarray:
        """[run, copy, ...] as an array [run · copy, ...]."""
        return tensor.numpy(force=True).reshape(-1, *tensor.shape[2:])

    def tensor(self, array: np.ndarray) -> Tensor:
        """[run · copy, ...] as a tensor [run, copy, ...]."""
        return torch.from_numpy(array.reshape(*self._population, *array.shape[1:]))

    def blank(self, idle: np.ndarray) -> None:
        """Give the idle copies (bool [run · copy]) an outcome that is finite and ends no episode."""
        self.observation[idle] = self.reached[idle] = self.reward[idle] = 0
        self.terminated[idle] = self.truncated[idle] = False
