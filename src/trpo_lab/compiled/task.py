"""Copies of a built-in task, as the kernels hold them."""

from typing import NamedTuple

import torch
from torch import Tensor

from trpo_lab.compiled.dense import Dense
from trpo_lab.compiled.layout import OBSERVED, OUTPUTS, PIECE
from trpo_lab.compiled.library import library, shaped


class Copies(NamedTuple):
    task: Tensor
    constants: Tensor
    """The two tables of `layout`."""
    variables: Tensor
    """float64 [run, copy, variable]"""
    elapsed: Tensor
    """[run, copy]"""
    streams: Tensor
    """[run, copy]"""

    def reset(self) -> Tensor:
        observation = self._zeros(*self.streams.shape, self._observed)
        library().reset_copies(*self, observation, self.streams.numel())
        return observation

    def step(self, action: Tensor, active: Tensor) -> list[Tensor]:
        """The observation, and then what `_outcome` lists. An idle copy's are zeros."""
        size = self.streams.shape
        outcome = [self._zeros(*size, self._observed), *self._outcome(*size)]
        given = shaped(action.float(), *size, 1), shaped(active, *size)
        library().step_copies(*self, *given, *outcome, self.streams.numel())
        return outcome

    def roll_out(
        self,
        rows: Tensor,
        network: Dense,
        weights: Tensor,
        scaler: Tensor,
        current: Tensor,
        noise: Tensor | int,
        one_episode: bool,
    ) -> list[Tensor]:
        """[run, copy, step, ...]: the observations, the actions as floats, the outcomes, and which are valid.

        `noise` is [run, step, output, copy]. Given a number of steps instead, it takes the most likely
        actions, and keeps one step whose reward is the total. `current` is changed in place.
        """
        runs, count, outputs = len(rows), self.streams.shape[1], int(network.table[OUTPUTS])
        steps = noise if isinstance(noise, int) else noise.shape[1]
        records = isinstance(noise, Tensor)
        size = runs, count, steps if records else 1
        record = [self._zeros(*size, self._observed), self._zeros(*size, 1), *self._outcome(*size)]
        record.append(self._zeros(*size, dtype=torch.bool))
        library().roll_out(
            *self,
            rows,
            network.table,
            shaped(weights, runs, network.size),
            shaped(scaler, runs, 3, self._observed),
            self._zeros(0) if isinstance(noise, int) else shaped(noise, runs, steps, outputs, count),
            shaped(current, runs, count, self._observed),
            *record,
            weights.new_empty(PIECE * (self._observed + outputs) + network.scratch_size),
            rows.new_empty(PIECE),
            *(runs, count, steps, one_episode, records),
        )
        return record

    @property
    def _observed(self) -> int:
        return int(self.task[OBSERVED])

    def _outcome(self, *size: int) -> list[Tensor]:
        """What was reached, the reward, and whether the episode terminated or was truncated."""
        flags = [self._zeros(*size, dtype=torch.bool) for _ in range(2)]
        return [self._zeros(*size, self._observed), self._zeros(*size, dtype=torch.float64), *flags]

    def _zeros(self, *size: int, dtype: torch.dtype = torch.float32) -> Tensor:
        return self.task.new_zeros(size, dtype=dtype)
