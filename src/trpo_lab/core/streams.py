"""Random streams. Each is named by a run's seed, a purpose and an iteration, so none has state to save."""

from collections.abc import Sequence
from dataclasses import dataclass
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
    iteration: int = 0

    def generators(self, purpose: Purpose) -> list[np.random.Generator]:
        """One for each run."""
        return [np.random.default_rng(sequence) for sequence in self._sequences(purpose)]

    def keys(self, purpose: Purpose, copies: int) -> np.ndarray:
        """uint64 [run, copy]. Asking for more copies leaves the first ones as they were."""
        return np.stack([sequence.generate_state(copies, np.uint64) for sequence in self._sequences(purpose)])

    def permutations(self, purpose: Purpose, count: int, samples: int) -> Tensor:
        """[count, run, sample]"""
        drawn = [[rng.permutation(samples) for _ in range(count)] for rng in self.generators(purpose)]
        return torch.as_tensor(np.array(drawn)).transpose(0, 1)

    def __getitem__(self, rows: slice | Tensor) -> Streams:
        seeds = self.seeds[rows] if isinstance(rows, slice) else [self.seeds[row] for row in rows.tolist()]
        return Streams(seeds, self.iteration)

    def _sequences(self, purpose: Purpose) -> list[np.random.SeedSequence]:
        return [np.random.SeedSequence(seed, spawn_key=(purpose, self.iteration)) for seed in self.seeds]
