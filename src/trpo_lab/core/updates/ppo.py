"""Proximal policy optimisation (Schulman et al. 2017)."""

import torch
from torch import Tensor

from trpo_lab.core.kernels import shuffle
from trpo_lab.core.problem import Problem, Proposal
from trpo_lab.core.streams import Purpose
from trpo_lab.core.surrogate import Batch, Surrogate


def ppo(
    problem: Problem, *, lr: Tensor, optimizer: str, epochs: int, minibatch: int, epsilon: Tensor
) -> Proposal:
    surrogate, batch = problem.surrogate, problem.surrogate.batch
    theta = surrogate.start.theta
    for order in problem.streams.permutations(Purpose.UPDATE, epochs, batch.weight.shape[1]):
        features = shuffle(batch.features, order).split(minibatch, 1)
        actions = batch.action.gather(2, order[:, None].expand_as(batch.action)).split(minibatch, 2)
        per_sample = (batch.advantage, batch.weight, surrogate.start.log_prob)
        others = [values.gather(1, order).split(minibatch, 1) for values in per_sample]
        for *piece, old_log_prob in zip(features, actions, *others, strict=True):
            gradient = clipped_gradient(surrogate, theta, Batch(*piece), old_log_prob, epsilon)
            theta = theta + problem.optimizer_step(optimizer, gradient, lr)
    surrogate.passes += 2 * epochs
    return Proposal(surrogate.at(theta))


def clipped_gradient(
    surrogate: Surrogate, theta: Tensor, batch: Batch, old_log_prob: Tensor, epsilon: Tensor
) -> Tensor:
    """∇ mean of min(ratio · A, clip(ratio, 1 − ε, 1 + ε) · A): a sample counts until its ratio is clipped."""
    at = surrogate.policy.forward(theta, batch.features)
    distribution = surrogate.policy.distribution(theta, at)
    ratio = (distribution.log_prob(batch.action) - old_log_prob).exp()
    clipped = ((ratio - 1) * batch.advantage.sign() > epsilon[:, None]) | (batch.weight == 0)
    cotangent = surrogate.ascent(
        distribution, batch.action, (ratio * batch.advantage).masked_fill_(clipped, 0)
    )
    weight = batch.weight / batch.weight.sum(1, keepdim=True).clamp(min=torch.finfo(theta.dtype).tiny)
    return surrogate.policy.vjp(at, cotangent.mul_(weight[:, None]))
