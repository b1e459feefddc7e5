"""A variant: move every parameter by `lr` in the direction of its gradient, then return into the region."""

from torch import Tensor

from trpo_lab.core.problem import ConstrainedProblem, Proposal


def sign_step(problem: ConstrainedProblem, *, lr: Tensor, threshold: Tensor) -> Proposal:
    start = problem.surrogate.start
    gradient = start.gradient()
    direction = gradient.sign() * (gradient.abs() > threshold[:, None])
    point, was_outside = problem.bring_inside(start.theta + lr[:, None] * direction)
    return Proposal(point, bound=was_outside)
