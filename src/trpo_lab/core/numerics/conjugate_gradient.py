"""Conjugate gradient, for every run at once."""

from collections.abc import Callable

import torch
from torch import Tensor

from trpo_lab.core.kernels import dot


def conjugate_gradient(
    product: Callable[[Tensor], Tensor], target: Tensor, steps: int
) -> tuple[Tensor, Tensor]:
    """Solve product(x) = target [run, n] from x = 0. Returns x and the residual, target − product(x).

    A run stops moving once it has converged, or meets curvature that is not positive and finite.
    """
    solution, residual, direction = torch.zeros_like(target), target, target
    square = dot(residual, residual)
    converged = square * torch.finfo(target.dtype).eps ** 2
    moving = torch.ones_like(square, dtype=torch.bool)
    for _ in range(steps):
        bent = product(direction)
        curvature = dot(direction, bent)
        moving = moving & (square > converged) & (curvature > 0) & curvature.isfinite()
        length, mask = (square / curvature)[:, None], moving[:, None]
        solution = torch.where(mask, solution + length * direction, solution)
        residual = torch.where(mask, residual - length * bent, residual)
        square, previous = dot(residual, residual), square
        direction = torch.where(mask, residual + (square / previous)[:, None] * direction, 0.0)
    return solution, residual
