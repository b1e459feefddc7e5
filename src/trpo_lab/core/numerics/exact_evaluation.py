"""Exact policy evaluation on a tabular task: the objective is a linear solve."""

from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor

from trpo_lab.core.kernels import dot, inverse, total

if TYPE_CHECKING:
    from trpo_lab.envs.tabular import TabularModel


class Table(NamedTuple):
    transition: Tensor
    """[state, action, next state], with no way out of a terminal state."""
    reward: Tensor
    """[state, action]"""
    start: Tensor
    """[state]"""

    @classmethod
    def of(cls, model: TabularModel) -> Table:
        alive = ~torch.as_tensor(model.terminal)
        transition = torch.as_tensor(model.transition) * alive[:, None, None]
        return cls(transition, torch.as_tensor(model.reward) * alive[:, None], torch.as_tensor(model.start))


class Evaluation:
    """Of the policies `probabilities` [run, state, action], with no time limit."""

    def __init__(self, table: Table, probabilities: Tensor, gamma: Tensor) -> None:
        self._probabilities = probabilities
        moves = total(probabilities[..., None] * table.transition, 2)
        system = torch.eye(len(table.start)) - gamma[:, None, None] * moves
        visits = inverse(system)
        value = dot(visits, dot(probabilities, table.reward)[:, None])
        self._occupancy = dot(visits.mT.contiguous(), table.start)
        self._action_value = table.reward + gamma[:, None, None] * dot(table.transition, value[:, None, None])
        self.objective = dot(value, table.start)

    def surrogate_gain(self, probabilities: Tensor) -> Tensor:
        """Σₛ ρ(s) Σₐ (π − π₀)(a|s) Q(s, a), where the discounted visits ρ carry the factor 1/(1 − γ)."""
        return dot(self._occupancy, dot(probabilities - self._probabilities, self._action_value))
