"""Running means and variances, and the scaling of observations by them."""

from typing import NamedTuple

import torch
from torch import Tensor

from trpo_lab.core.kernels import dot, sqrt
from trpo_lab.envs.interface import EnvShape

_VARIANCE_FLOOR = 1e-8


def moments(values: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and variance along the last axis, under weights that sum to 1 along it."""
    mean = dot(values, weight)
    centred = values - mean[..., None]
    return mean, dot(centred, centred * weight)


def inverse_deviation(variance: Tensor) -> Tensor:
    return sqrt(variance + _VARIANCE_FLOOR).reciprocal()


def absorb(running: dict[str, Tensor], values: Tensor, valid: Tensor) -> None:
    """Add the `valid` [run, sample] of `values` [run, sample, feature] to the `running` moments."""
    weight = valid.double()[:, None]
    count = valid.sum(1, keepdim=True).double()
    mean, variance = moments(values.mT.contiguous().double(), weight / count[..., None])
    total = running.get("count", 0) + count
    share = count / total
    old_mean, old_variance = running.get("mean", mean), running.get("variance", variance)
    shift = mean - old_mean
    running["count"] = total
    running["mean"] = old_mean + share * shift
    running["variance"] = (1 - share) * (old_variance + share * shift * shift) + share * variance


class Scaler(NamedTuple):
    """Observation statistics, frozen. They are part of a policy. Each is [run, 1, feature]."""

    mean: Tensor
    scale: Tensor
    limit: Tensor

    @classmethod
    def frozen(cls, running: dict[str, Tensor], limit: Tensor, shape: EnvShape, plain_scale: float) -> Scaler:
        """If `running` is empty it only multiplies by `plain_scale`. An action mask is left as it is."""
        zeros = torch.zeros(len(limit), 1, shape.observation_size)
        scaler, own = cls(zeros, zeros + 1, zeros + torch.inf), slice(shape.inputs)
        scaler.scale[..., own] = plain_scale
        if running:
            scaler.mean[:, 0, own], scaler.limit[:, 0, own] = running["mean"][:, own].float(), limit[:, None]
            scaler.scale[:, 0, own] = inverse_deviation(running["variance"][:, own]).float()
        return scaler

    def __call__(self, observation: Tensor) -> Tensor:
        """[run, sample, feature] -> the same, contiguous."""
        return (observation.contiguous() - self.mean).mul_(self.scale).clamp_(-self.limit, self.limit)

    def rows(self, rows: slice | Tensor) -> Scaler:
        return Scaler(*(tensor[rows] for tensor in self))
