"""The surrogate L(θ) = mean of π(a|s; θ) / π(a|s; θ₀) · A, plus any entropy bonus."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import Tensor

from trpo_lab.core.kernels import dot, exp, expm1, norm, total
from trpo_lab.core.models.policy import Policy, PolicyPass
from trpo_lab.core.streams import samples_of

SAMPLE_AXES = (1, 2, 1, 1)
"""Of each field of a `Batch`."""


class Batch(NamedTuple):
    features: Tensor
    """[run, sample, feature]"""
    action: Tensor
    """[run, action, sample]"""
    advantage: Tensor
    """[run, sample]"""
    weight: Tensor
    """[run, sample]: sums to 1 in each run, and is 0 on padding."""

    def rows(self, rows: slice | Tensor) -> Batch:
        return Batch(*(tensor[rows] for tensor in self))

    def samples(self, kept: Tensor) -> Batch:
        return Batch(
            *(tensor.index_select(axis, kept) for tensor, axis in zip(self, SAMPLE_AXES, strict=True))
        )


class Surrogate:
    def __init__(
        self, policy: Policy, theta: Tensor, batch: Batch, entropy_bonus: Tensor | None = None
    ) -> None:
        self.policy, self.batch, self.entropy_bonus = policy, batch, entropy_bonus
        self.passes = torch.zeros(len(theta), dtype=torch.float64)
        """[run]: forward and backward passes over the batch so far, as each run would make them alone."""
        self._last_forward: Tensor | None = None
        self.start = Point(self, theta)

    def at(self, theta: Tensor) -> Point:
        return Point(self, theta)

    def forward(self, theta: Tensor) -> PolicyPass:
        # A run that has settled is evaluated again, unchanged, while its neighbours search on.
        bits = theta.view(torch.int32)
        self.passes += 1 if self._last_forward is None else (bits != self._last_forward).any(1)
        self._last_forward = bits
        return self.policy.forward(theta, self.batch.features)

    def ascent(self, distribution: Any, action: Tensor, pull: Tensor) -> Tensor:
        """L's gradient in each sample's statistics, where `pull` [run, sample] is ratio · advantage."""
        gradient: Tensor = distribution.log_prob_gradient(action) * pull[:, None]
        if self.entropy_bonus is not None:
            gradient += self.entropy_bonus[:, None, None] * distribution.entropy_gradient()
        return gradient

    def fisher(self, fraction: float = 1.0) -> Callable[[Tensor], Tensor]:
        """v -> Fv at θ₀, on an evenly spaced `fraction` of the batch."""
        at, weight = self.start.forward, self.batch.weight
        samples = weight.shape[1]
        length = self.policy.model.sequence
        sequences, some = samples // length, max(1, round(fraction * (samples // length)))
        count = some * length
        if count < samples:
            kept = samples_of(torch.arange(some) * sequences // some, length)
            at, weight = self.policy.samples(at, kept), weight.index_select(1, kept)
            weight = weight / total(weight, keepdim=True)
        multiply = self.policy.fisher(self.start.theta, at, weight[:, None])

        def product(vector: Tensor) -> Tensor:
            self.passes += 2 * count / samples
            return multiply(vector)

        return product


class Point:
    """The surrogate at one θ [run, parameter]. Each quantity is [run], and is computed when first read."""

    def __init__(self, surrogate: Surrogate, theta: Tensor) -> None:
        self.surrogate, self.theta = surrogate, theta

    @cached_property
    def forward(self) -> PolicyPass:
        return self.surrogate.forward(self.theta)

    @cached_property
    def distribution(self) -> Any:
        return self.surrogate.policy.distribution(self.theta, self.forward)

    @cached_property
    def log_prob(self) -> Tensor:
        """[run, sample]"""
        log_prob: Tensor = self.distribution.log_prob(self.surrogate.batch.action)
        return log_prob

    @cached_property
    def log_ratio(self) -> Tensor:
        """[run, sample]; 0 on padding."""
        at_start = self.surrogate.start.log_prob
        return (self.log_prob - at_start).masked_fill_(self.surrogate.batch.weight == 0, 0)

    @cached_property
    def step(self) -> Tensor:
        """θ − θ₀"""
        return self.theta - self.surrogate.start.theta

    @cached_property
    def gain(self) -> Tensor:
        """L(θ) − L(θ₀)"""
        surrogate = self.surrogate
        gain = self._mean(expm1(self.log_ratio) * surrogate.batch.advantage)
        if surrogate.entropy_bonus is None:
            return gain
        return gain + surrogate.entropy_bonus * (self.entropy - surrogate.start.entropy)

    @cached_property
    def entropy(self) -> Tensor:
        return self._mean(self.distribution.entropy())

    @cached_property
    def kl(self) -> Tensor:
        """The mean over states of KL(π₀ ‖ π_θ)."""
        old = self.surrogate.start.distribution
        return self._mean(self.distribution.kl_from(old)).clamp_(min=0)

    @cached_property
    def l2(self) -> Tensor:
        return norm(self.step)

    def gradient(self, kl_weight: Tensor | None = None, wanted: Tensor | None = None) -> Tensor:
        """∇(L − kl_weight · KL): [run, parameter]. Only the runs `wanted` are charged for the pass."""
        surrogate, batch = self.surrogate, self.surrogate.batch
        cotangent = surrogate.ascent(self.distribution, batch.action, exp(self.log_ratio) * batch.advantage)
        if kl_weight is not None:
            cotangent -= kl_weight[:, None, None] * self.distribution.kl_gradient(
                surrogate.start.distribution
            )
        surrogate.passes += 1 if wanted is None else wanted
        return surrogate.policy.vjp(self.forward, cotangent.mul_(batch.weight[:, None]))

    def _mean(self, values: Tensor) -> Tensor:
        return dot(values, self.surrogate.batch.weight)
