"""Random streams. Each is named by a seed, a task, a purpose and an iteration, so none has state to save."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
import torch
from torch import Tensor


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
        drawn = [
            [rng.permutation(samples // sequence) for _ in range(count)] for rng in self.generators(purpose)
        ]
        return samples_of(torch.as_tensor(np.array(drawn)).transpose(0, 1), sequence)

    def __getitem__(self, rows: slice | Tensor) -> Streams:
        seeds = self.seeds[rows] if isinstance(rows, slice) else [self.seeds[row] for row in rows.tolist()]
        return replace(self, seeds=seeds)

    def _sequences(self, purpose: Purpose) -> list[np.random.SeedSequence]:
        key = purpose, self.iteration, zlib.crc32(self.task.encode())
        return [np.random.SeedSequence(seed, spawn_key=key) for seed in self.seeds]


def samples_of(sequences: Tensor, length: int) -> Tensor:
    """From the numbers of sequences [..., n] to those of their samples [..., n · length]."""
    return sequences if length == 1 else (length * sequences[..., None] + torch.arange(length)).flatten(-2)


def whole_sequences(samples: int, length: int) -> int:
    return max(length, samples - samples % length)
