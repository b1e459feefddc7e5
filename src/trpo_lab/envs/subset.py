"""An environment seen by the runs that are still training."""

import torch
from torch import Tensor

from trpo_lab.envs.interface import BatchedEnv, Step


class RunSubset:
    """Shows only `rows` of `env`, and leaves the copies of every other run idle."""

    def __init__(self, env: BatchedEnv, rows: Tensor, runs: int) -> None:
        self.shape = env.shape
        self.whole, self.rows, self._runs = env, rows, runs

    def reset(self) -> Tensor:
        return self.whole.reset()[self.rows]

    def step(self, action: Tensor, active: Tensor | None = None) -> Step:
        if active is None:
            active = torch.ones(action.shape[:2], dtype=torch.bool)
        outcome = self.whole.step(self._widen(action), self._widen(active))
        return Step._make(tensor.index_select(0, self.rows) for tensor in outcome)

    def take_tallies(self) -> dict[str, Tensor]:
        return {name: tally[self.rows] for name, tally in self.whole.take_tallies().items()}

    def state(self) -> dict[str, Tensor] | None:
        state = self.whole.state()
        return None if state is None else {name: tensor[self.rows] for name, tensor in state.items()}

    def _widen(self, tensor: Tensor) -> Tensor:
        return tensor.new_zeros((self._runs, *tensor.shape[1:])).index_copy_(0, self.rows, tensor)
