"""TRPO by projected gradient ascent."""

from collections.abc import Callable

import torch
from torch import Tensor

from trpo_lab.core.problem import ConstrainedProblem, Proposal
from trpo_lab.core.surrogate import Point


def projected(problem: ConstrainedProblem, *, lr: Tensor, optimizer: str, steps: int) -> Proposal:
    return ascend_inside(problem, Point.gradient, lr, optimizer, steps)


def ascend_inside(
    problem: ConstrainedProblem, gradient: Callable[[Point], Tensor], lr: Tensor, optimizer: str, steps: int
) -> Proposal:
    """Gradient steps, each followed by a return into the region."""
    point, bound = problem.surrogate.start, torch.zeros_like(lr, dtype=torch.bool)
    for _ in range(steps):
        step = problem.optimizer_step(optimizer, gradient(point), lr)
        point, was_outside = problem.bring_inside(point.theta + step)
        bound |= was_outside
    return Proposal(point, bound)
