"""Backtracking along a step, for every run at once."""

from collections.abc import Callable

import torch
from torch import Tensor

from trpo_lab.core.kernels import choose
from trpo_lab.core.surrogate import Point


def backtrack(
    origin: Point, step: Tensor, acceptable: Callable[[Point], Tensor], shrink: Tensor, most: int
) -> tuple[Point, Tensor]:
    """The first acceptable origin + shrinkᵏ · step with k ≤ most, or else the last one tried; and k [run]."""
    point = origin.surrogate.at(origin.theta + step)
    count = torch.zeros(len(step))
    for _ in range(most):
        refused = ~acceptable(point)
        if not refused.any():
            break
        count += refused
        step = choose(refused, shrink[:, None] * step, step)
        point = origin.surrogate.at(origin.theta + step)
    return point, count
