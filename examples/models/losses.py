"""A method: PPO's clipped objective, as a loss."""

import torch

from trpo_lab.core.updates.own_loss import Minibatch


def clipped(batch: Minibatch, *, epsilon: float) -> torch.Tensor:
    held = batch.ratio.clamp(1 - epsilon, 1 + epsilon)
    return -torch.minimum(batch.ratio * batch.advantage, held * batch.advantage).mean()
