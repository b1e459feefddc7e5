"""Gradient ascent with the gradient's norm clipped. PPO, which clips the probability ratio, is in ppo.py."""

import torch
from torch import Tensor

from trpo_lab.core.kernels import choose
from trpo_lab.core.numerics.line_search import backtrack
from trpo_lab.core.numerics.optimizers import keep_only, limit_norm
from trpo_lab.core.problem import ConstrainedProblem, Proposal
from trpo_lab.core.surrogate import Point

_MOST_HALVINGS = 30


def clip(
    problem: ConstrainedProblem, *, lr: Tensor, optimizer: str, steps: int, max_norm: Tensor
) -> Proposal:
    """Up to `steps` steps. One that leaves the region is halved until it does not, and is the last."""
    point, halvings, half = problem.surrogate.start, torch.zeros_like(lr), torch.full_like(lr, 0.5)

    def settled(at: Point) -> Tensor:
        return (halvings > 0) | problem.is_inside(at)

    for _ in range(steps):
        free = halvings == 0
        if not free.any():
            break
        gradient = point.gradient(wanted=free)
        clipped = limit_norm(gradient, max_norm)
        before = dict(problem.optimizer_state)
        step = choose(free, problem.optimizer_step(optimizer, clipped, lr), torch.zeros_like(gradient))
        keep_only(free, problem.optimizer_state, before)
        point, count = backtrack(point, step, settled, half, _MOST_HALVINGS)
        halvings += count
    return Proposal(point, halvings > 0, {"update/backtracks": halvings})
