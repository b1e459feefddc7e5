"""The plain policy gradient: REINFORCE or actor-critic, by the choice of advantage."""

from torch import Tensor

from trpo_lab.core.problem import Problem, Proposal


def policy_gradient(problem: Problem, *, lr: Tensor, optimizer: str) -> Proposal:
    start = problem.surrogate.start
    return Proposal(
        problem.surrogate.at(start.theta + problem.optimizer_step(optimizer, start.gradient(), lr))
    )
