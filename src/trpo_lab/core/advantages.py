"""Discounted sums over experience. Tensors are [run, copy, step], and settings [run]."""

import torch
from torch import Tensor

from trpo_lab.core.kernels import scan
from trpo_lab.core.normalization import absorb, inverse_deviation
from trpo_lab.core.rollout import Experience


def discounted_returns(reward: Tensor, ended: Tensor, discount: Tensor) -> Tensor:
    """uₜ = rₜ + discount · uₜ₊₁, cut where an episode ends."""
    decay = discount[:, None, None] * ~ended
    return scan(reward, decay, backwards=True)


def generalised_advantages(
    reward: Tensor, value: Tensor, next_value: Tensor, experience: Experience, gamma: Tensor, trace: Tensor
) -> Tensor:
    """GAE(λ = trace): the (γλ)-discounted sum of δₜ = rₜ + γV(sₜ₊₁) − V(sₜ) (Schulman et al. 2016).

    A time limit cuts the sum but keeps V(sₜ₊₁); only termination drops it.
    """
    residual = reward + gamma[:, None, None] * next_value.masked_fill(experience.terminated, 0) - value
    return discounted_returns(residual, experience.ended, gamma * trace)


def reward_scale(experience: Experience, gamma: Tensor, running: dict[str, Tensor]) -> Tensor:
    """[run]: one over the running deviation of the discounted reward so far in each episode."""
    keep = gamma.double()[:, None, None] * ~experience.ended
    decay = torch.cat([torch.ones_like(keep[..., :1]), keep[..., :-1]], 2)
    so_far = scan(experience.reward, decay, running.get("carried"))
    running["carried"] = so_far[..., -1] * keep[..., -1]
    absorb(running, so_far.flatten(1)[..., None], experience.valid.flatten(1))
    variance = running["variance"].squeeze(1)
    return torch.where(variance > 0, inverse_deviation(variance), 1.0)
