"""Gradient ascent on the penalised surrogate."""

from dataclasses import replace

import torch
from torch import Tensor

from trpo_lab.core.problem import ConstrainedProblem, Proposal
from trpo_lab.core.updates.projected import ascend_inside

BETA_BOUNDS = (1e-4, 1e4)
_FACTOR = 1.5


def penalty(
    problem: ConstrainedProblem, *, lr: Tensor, optimizer: str, steps: int, beta: Tensor, adaptive: bool
) -> Proposal:
    """Steps on L − β·cost inside the region. If adaptive, β then moves so as to bring D toward Δ."""
    region, beta = problem.region, problem.memory.get("beta", beta)
    proposal = ascend_inside(problem, lambda at: region.penalised_gradient(at, beta), lr, optimizer, steps)
    if adaptive:
        assert proposal.bound is not None
        fell_short = region.distance(proposal.point) < problem.radius / _FACTOR
        adapted = torch.where(proposal.bound, beta * _FACTOR, torch.where(fell_short, beta / _FACTOR, beta))
        problem.memory["beta"] = adapted.clamp(*BETA_BOUNDS)
    return replace(proposal, metrics={"update/beta": beta})
