"""TRPO by ascent in θ and descent in a multiplier."""

import torch
from torch import Tensor

from trpo_lab.core.problem import ConstrainedProblem, Proposal


def lagrangian(
    problem: ConstrainedProblem, *, lr: Tensor, optimizer: str, steps: int, multiplier_lr: Tensor
) -> Proposal:
    """Seek the saddle point of L − μ(cost − limit), from μ = 0, then return into the region."""
    region, point = problem.region, problem.surrogate.start
    multiplier, limit = torch.zeros_like(lr), region.cost(problem.radius)
    bound = torch.zeros_like(lr, dtype=torch.bool)
    for _ in range(steps):
        step = problem.optimizer_step(optimizer, region.penalised_gradient(point, multiplier), lr)
        point = problem.surrogate.at(point.theta + step)
        # Relative to the limit, so that one rate suits any Δ; capped, so that one long step cannot blow μ up.
        violation = (region.cost(region.distance(point)) / limit - 1).clamp(max=1)
        multiplier = (multiplier + multiplier_lr * violation).clamp(min=0)
        bound |= violation > 0
    point, _ = region.bring_inside(point, problem.radius)
    return Proposal(point, bound, {"solver/multiplier": multiplier})
