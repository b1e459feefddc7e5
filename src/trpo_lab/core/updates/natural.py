"""TRPO as Schulman et al. (2015) solve it."""

from typing import Any

import torch
from torch import Tensor

from trpo_lab.core.kernels import choose, sqrt
from trpo_lab.core.numerics.line_search import backtrack
from trpo_lab.core.problem import ConstrainedProblem, Proposal
from trpo_lab.core.regions import JUST_INSIDE


def natural(problem: ConstrainedProblem, *, backtracks: int, shrink: Tensor, **solver: Any) -> Proposal:
    """Maximise gᵀs subject to ½ sᵀHs ≤ the region's limit, then backtrack until D ≤ Δ and L has risen."""
    start, region = problem.surrogate.start, problem.region
    gradient = start.gradient()
    direction = region.natural_direction(problem.surrogate, gradient, **solver)
    length = JUST_INSIDE * sqrt(2 * region.cost(problem.radius) / direction.curvature)
    usable = length.isfinite() & (length > 0)
    step = choose(usable, length[:, None] * direction.vector, torch.zeros_like(gradient))
    point, count = backtrack(
        start, step, lambda point: ~usable | (problem.is_inside(point) & (point.gain > 0)), shrink, backtracks
    )
    metrics = {"update/backtracks": count, **direction.metrics}
    return Proposal(point, usable, metrics, bad_curvature=~usable & (gradient != 0).any(1))
