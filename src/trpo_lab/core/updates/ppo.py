"""Proximal policy optimisation (Schulman et al. 2017)."""

from collections.abc import Iterator

import torch
from torch import Tensor

from trpo_lab.core.kernels import exp, shuffle, total
from trpo_lab.core.problem import Problem, Proposal
from trpo_lab.core.streams import Purpose, whole_sequences
from trpo_lab.core.surrogate import SAMPLE_AXES, Batch, Surrogate


def ppo(
    problem: Problem, *, lr: Tensor, optimizer: str, epochs: int, minibatch: int, epsilon: Tensor
) -> Proposal:
    surrogate, theta = problem.surrogate, problem.surrogate.start.theta
    for batch, old_log_prob in minibatches(problem, epochs, minibatch, surrogate.start.log_prob[:, None]):
        gradient = clipped_gradient(surrogate, theta, batch, old_log_prob[:, 0], epsilon)
        theta = theta + problem.optimizer_step(optimizer, gradient, lr)
    return Proposal(surrogate.at(theta))


def minibatches(problem: Problem, epochs: int, size: int, beside: Tensor) -> Iterator[tuple[Batch, Tensor]]:
    """Shuffled anew in each epoch, with the same samples of `beside` [run, n, sample]."""
    batch, sequence = problem.surrogate.batch, problem.surrogate.policy.model.sequence
    size = whole_sequences(size, sequence)
    for order in problem.streams.permutations(Purpose.UPDATE, epochs, batch.weight.shape[1], sequence):
        columns = zip((*batch, beside), (*SAMPLE_AXES, 2), strict=True)
        pieces = [shuffle(each, order, axis).split(size, axis) for each, axis in columns]
        yield from ((Batch(*some), others) for *some, others in zip(*pieces, strict=True))
    problem.surrogate.passes += 2 * epochs


def clipped_gradient(
    surrogate: Surrogate, theta: Tensor, batch: Batch, old_log_prob: Tensor, epsilon: Tensor
) -> Tensor:
    """∇ mean of min(ratio · A, clip(ratio, 1 − ε, 1 + ε) · A): a sample counts until its ratio is clipped."""
    at = surrogate.policy.forward(theta, batch.features)
    distribution = surrogate.policy.distribution(theta, at)
    ratio = exp(distribution.log_prob(batch.action) - old_log_prob)
    clipped = ((ratio - 1) * batch.advantage.sign() > epsilon[:, None]) | (batch.weight == 0)
    cotangent = surrogate.ascent(
        distribution, batch.action, (ratio * batch.advantage).masked_fill_(clipped, 0)
    )
    weight = batch.weight / total(batch.weight, keepdim=True).clamp(min=torch.finfo(theta.dtype).tiny)
    return surrogate.policy.vjp(at, cotangent.mul_(weight[:, None]))
