"""Random streams. Each is named by a seed, a task, a purpose and an iteration, so none has state to save."""

import functools
import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
import torch
from torch import Tensor

from trpo_lab.compiled import draws


class Purpose(IntEnum):
    POLICY = 0
    CRITIC = 1
    ENVIRONMENT = 2
    ACTIONS = 3
    CRITIC_BATCHES = 4
    UPDATE = 5
    EVALUATION = 6


@dataclass(frozen=True)
class Streams:
    seeds: Sequence[int]
    task: str
    """So that one seed's luck on two tasks is independent, and they count as two observations."""
    iteration: int = 0

    def generators(self, purpose: Purpose) -> list[np.random.Generator]:
        """One for each run."""
        return [np.random.default_rng(sequence) for sequence in self._sequences(purpose)]

    def keys(self, purpose: Purpose, copies: int) -> np.ndarray:
        """uint64 [run, copy]. Asking for more copies leaves the first ones as they were."""
        return np.stack([sequence.generate_state(copies, np.uint64) for sequence in self._sequences(purpose)])

    def permutations(self, purpose: Purpose, count: int, samples: int, sequence: int = 1) -> Tensor:
        """[count, run, sample]. Each `sequence` of neighbours stays together, and in order."""
        drawn = draws.permutations(self._states(purpose), count, samples // sequence)
        return samples_of(drawn.to(torch.get_default_device()), sequence)

    def uniform(self, purpose: Purpose, *shape: int) -> Tensor:
        """float64 [run, ...], in [0, 1)."""
        drawn = draws.uniform(self._states(purpose), math.prod(shape))
        return drawn.view(-1, *shape).to(torch.get_default_device())

    def normal(self, purpose: Purpose, *shape: int) -> Tensor:
        """float64 [run, ...]"""
        drawn = draws.normal(self._states(purpose), math.prod(shape))
        return drawn.view(-1, *shape).to(torch.get_default_device())

    def __getitem__(self, rows: slice | Tensor) -> Streams:
        seeds = self.seeds[rows] if isinstance(rows, slice) else [self.seeds[row] for row in rows.tolist()]
        return replace(self, seeds=seeds)

    def _states(self, purpose: Purpose) -> Tensor:
        origins = draws.streams_of(np.array([_origin(seed, self.task) for seed in self.seeds]))
        return draws.branch(origins, self.iteration * len(Purpose) + purpose)

    def _sequences(self, purpose: Purpose) -> list[np.random.SeedSequence]:
        key = purpose, self.iteration, zlib.crc32(self.task.encode())
        return [np.random.SeedSequence(seed, spawn_key=key) for seed in self.seeds]


@functools.lru_cache(4096)
def _origin(seed: int, task: str) -> np.uint64:
    sequence = np.random.SeedSequence(seed, spawn_key=[zlib.crc32(task.encode())])
    return np.uint64(sequence.generate_state(1, np.uint64)[0])


def samples_of(sequences: Tensor, length: int) -> Tensor:
    """From the numbers of sequences [..., n] to those of their samples [..., n · length]."""
    return sequences if length == 1 else (length * sequences[..., None] + torch.arange(length)).flatten(-2)


def whole_sequences(samples: int, length: int) -> int:
    return max(length, samples - samples % length)
