"""A variant that is only a loss: minibatch epochs on its gradient, which autograd finds."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from trpo_lab.core.models.torch_module import with_autograd
from trpo_lab.core.numerics.run_tensors import Tensors
from trpo_lab.core.problem import ConstrainedProblem, Problem, Proposal
from trpo_lab.core.surrogate import Batch
from trpo_lab.core.updates.ppo import minibatches
from trpo_lab.errors import UserError


class Minibatch:
    """What a loss sees of one run. Each is [sample], with no padding."""

    def __init__(self, now: Any, before: Any, action: Tensor, advantage: Tensor) -> None:
        self._now, self._before, self._action, self.advantage = now, before, action, advantage

    @cached_property
    def log_prob(self) -> Tensor:
        return torch.flatten(self._now.log_prob(self._action))

    @cached_property
    def ratio(self) -> Tensor:
        return (self.log_prob - torch.flatten(self._before.log_prob(self._action))).exp()

    @cached_property
    def kl(self) -> Tensor:
        """KL(π₀ ‖ π_θ) in each state."""
        return torch.flatten(self._now.kl_from(self._before))

    @cached_property
    def entropy(self) -> Tensor:
        return torch.flatten(self._now.entropy())


def descend(
    problem: Problem,
    *,
    lr: Tensor,
    optimizer: str,
    epochs: int,
    minibatch: int,
    loss: Callable[..., Tensor],
    own: Tensors,
) -> Proposal:
    """With a region, the last point is scaled back into it."""
    surrogate, policy, theta = problem.surrogate, problem.surrogate.policy, problem.surrogate.start.theta
    before = policy.statistics(theta, surrogate.start.forward)
    bonuses = [0.0] * len(theta) if surrogate.entropy_bonus is None else surrogate.entropy_bonus.tolist()
    settings = [
        {name: value[run].item() if isinstance(value, Tensor) else value for name, value in own.items()}
        for run in range(len(theta))
    ]

    def uphill(run: int, statistics: Tensor, old: Tensor, batch: Batch) -> Tensor:
        kept, gradient = batch.weight[run] > 0, torch.zeros_like(statistics)
        if kept.any():
            with with_autograd():
                now, was, action = (
                    each[:, kept][None].clone() for each in (statistics, old, batch.action[run])
                )
                distributions = policy.distribution_of(now.requires_grad_()), policy.distribution_of(was)
                seen = Minibatch(*distributions, action, batch.advantage[run][kept].clone())
                value = _checked(loss(seen, **settings[run]), loss)
                if bonuses[run]:
                    value = value - bonuses[run] * seen.entropy.mean()
                (slope,) = torch.autograd.grad(value, now)
            gradient[:, kept] = -slope[0]
        return gradient

    for batch, old in minibatches(problem, epochs, minibatch, before):
        at = policy.forward(theta, batch.features)
        rows = [uphill(run, each, old[run], batch) for run, each in enumerate(policy.statistics(theta, at))]
        theta = theta + problem.optimizer_step(optimizer, policy.vjp(at, torch.stack(rows)), lr)
    if isinstance(problem, ConstrainedProblem):
        return Proposal(*problem.bring_inside(theta))
    return Proposal(surrogate.at(theta))


def _checked(value: object, loss: Callable[..., Tensor]) -> Tensor:
    if not (isinstance(value, Tensor) and value.numel() == 1 and value.requires_grad):
        found = f"a tensor of the shape {tuple(value.shape)}" if isinstance(value, Tensor) else repr(value)
        raise UserError(
            f"The loss {getattr(loss, '__name__', loss)} must return one number that depends on the policy, "
            f"such as a mean over batch.ratio. It returned {found}."
        )
    return value
