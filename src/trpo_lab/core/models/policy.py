"""Policies: a model, and the distribution that its output describes.

θ is [run, parameter], and actions are [run, action, sample]. Features are [run, sample, feature]: what the
model reads, and then any action mask.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from trpo_lab.config import schema
from trpo_lab.core.kernels import exp, log, total
from trpo_lab.core.models.choice import model_for
from trpo_lab.core.models.distributions import Categorical, Gaussian
from trpo_lab.core.models.interface import Forward
from trpo_lab.core.streams import Purpose, Streams
from trpo_lab.envs.interface import EnvShape

# A small last layer starts every action equally likely, or every mean near 0.
_OUTPUT_GAIN = 0.01
_FORBIDDEN = -1e9
"""A logit whose probability is exactly 0, and whose logarithm is still finite."""


class PolicyPass(NamedTuple):
    model: Forward
    forbidden: Tensor | None
    """bool [run, choice, sample]"""


class Policy(ABC):
    def __init__(self, shape: EnvShape, settings: schema.Policy, sequence: int) -> None:
        self.shape, self.model = shape, model_for(settings, shape, shape.outputs, _OUTPUT_GAIN, sequence)
        self.size = self.model.size
        """The length of θ."""

    def initial(self, rng: np.random.Generator, settings: schema.Policy) -> np.ndarray:
        return self.model.initial(rng)

    def weights(self, theta: Tensor) -> Tensor:
        return theta[:, : self.model.size]

    def split(self, features: Tensor) -> tuple[Tensor, Tensor | None]:
        """Into the model's inputs and the forbidden choices."""
        if not (flags := self.shape.mask_size):
            return features, None
        return features[..., :-flags].contiguous(), (features[..., -flags:] == 0).mT.contiguous()

    def forward(self, theta: Tensor, features: Tensor) -> PolicyPass:
        inputs, forbidden = self.split(features)
        return PolicyPass(self.model.forward(self.weights(theta), inputs), forbidden)

    def samples(self, at: PolicyPass, kept: Tensor) -> PolicyPass:
        return PolicyPass(
            self.model.samples(at.model, kept), None if at.forbidden is None else at.forbidden[..., kept]
        )

    def vjp(self, at: PolicyPass, cotangent: Tensor) -> Tensor:
        """The gradient in θ of Σ cotangent · statistics."""
        return self.model.vjp(at.model, cotangent)

    def distribution(self, theta: Tensor, at: PolicyPass) -> Any:
        return self.distribution_of(self.statistics(theta, at))

    def actor(self, theta: Tensor, state: Tensor | None = None) -> Actor:
        return Actor(self, theta, state)

    @abstractmethod
    def statistics(self, theta: Tensor, at: PolicyPass) -> Tensor: ...

    @abstractmethod
    def distribution_of(self, statistics: Tensor) -> Any: ...

    @abstractmethod
    def fisher(self, theta: Tensor, at: PolicyPass, weight: Tensor) -> Callable[[Tensor], Tensor]:
        """v -> Fv, where F is the mean by `weight` [run, 1, sample] of JᵀMJ.

        J is the Jacobian of the distribution's statistics, and M is their own Fisher matrix.
        """

    @abstractmethod
    def noise(self, theta: Tensor, streams: Streams, steps: int, copies: int) -> Tensor:
        """[step, run, output, copy]: added to the model's output, it makes an `Actor` sample."""

    @abstractmethod
    def action(self, output: Tensor) -> Tensor: ...


class Actor:
    """Plays one θ, step by step. A recurrent model's state [run, copy, state] goes on from `state`."""

    def __init__(self, policy: Policy, theta: Tensor, state: Tensor | None) -> None:
        self.policy, self.weights, self.state = policy, policy.weights(theta), state
        self._step = policy.model.stepper(self.weights)
        self.states: list[Tensor] | None = None
        """If it is set to a list, the state after each step is added."""

    def __call__(self, features: Tensor, noise: Tensor | None) -> Tensor:
        """With no noise it gives the most likely actions."""
        inputs, forbidden = self.policy.split(features)
        if self.state is None and (size := self.policy.model.state_size):
            self.state = torch.zeros(*features.shape[:2], size)
        output, self.state = self._step(inputs, self.state)
        if self.states is not None and self.state is not None:
            self.states.append(self.state)
        output = output if noise is None else output.add_(noise)
        return self.policy.action(output if forbidden is None else output.masked_fill_(forbidden, -torch.inf))

    def forget(self, terminated: Tensor, truncated: Tensor) -> None:
        if self.state is not None:
            self.state = self.state.masked_fill((terminated | truncated)[..., None], 0)


class CategoricalPolicy(Policy):
    def __init__(self, shape: EnvShape, settings: schema.Policy, sequence: int) -> None:
        super().__init__(shape, settings, sequence)
        self._choices = list(shape.choices or ())

    def statistics(self, theta: Tensor, at: PolicyPass) -> Tensor:
        return (
            at.model.output if at.forbidden is None else at.model.output.masked_fill(at.forbidden, _FORBIDDEN)
        )

    def distribution_of(self, statistics: Tensor) -> Categorical:
        return Categorical(statistics, self._choices)

    def fisher(self, theta: Tensor, at: PolicyPass, weight: Tensor) -> Callable[[Tensor], Tensor]:
        distribution = self.distribution(theta, at)
        slopes = self.model.linearised(at.model, relative=len(self._choices) == 1)
        return lambda vector: slopes.vjp(distribution.fisher_product(slopes.jvp(vector)).mul_(weight))

    def noise(self, theta: Tensor, streams: Streams, steps: int, copies: int) -> Tensor:
        # The largest of logits plus Gumbel noise is a sample of their softmax.
        uniform = streams.uniform(Purpose.ACTIONS, steps, sum(self._choices), copies)
        return -log(-log(uniform)).to(theta.dtype).transpose(0, 1)

    def action(self, output: Tensor) -> Tensor:
        if len(self._choices) == 1:
            return output.max(1, keepdim=True).indices
        return torch.cat([head.max(1, keepdim=True).indices for head in output.split(self._choices, 1)], 1)


class GaussianPolicy(Policy):
    """The model gives the means. The log deviations do not depend on the state, and end θ."""

    def __init__(self, shape: EnvShape, settings: schema.Policy, sequence: int) -> None:
        super().__init__(shape, settings, sequence)
        self.size += shape.action_size

    def initial(self, rng: np.random.Generator, settings: schema.Policy) -> np.ndarray:
        log_std = np.full(self.shape.action_size, settings.log_std, np.float32)
        return np.concatenate([super().initial(rng, settings), log_std])

    def statistics(self, theta: Tensor, at: PolicyPass) -> Tensor:
        return torch.cat([at.model.output, self._log_std(theta).expand_as(at.model.output)], 1)

    def distribution_of(self, statistics: Tensor) -> Gaussian:
        return Gaussian(statistics)

    def fisher(self, theta: Tensor, at: PolicyPass, weight: Tensor) -> Callable[[Tensor], Tensor]:
        # M is diagonal: 1/σ² for a mean, and 2 for a log deviation.
        precision = weight * exp(-2 * self._log_std(theta))
        slopes = self.model.linearised(at.model, relative=False)

        def product(vector: Tensor) -> Tensor:
            of_model = slopes.vjp(slopes.jvp(self.weights(vector)).mul_(precision))
            return torch.cat([of_model, 2 * vector[:, self.model.size :]], 1)

        return product

    def vjp(self, at: PolicyPass, cotangent: Tensor) -> Tensor:
        of_mean, of_log_std = cotangent.chunk(2, 1)
        return torch.cat([super().vjp(at, of_mean), total(of_log_std)], 1)

    def noise(self, theta: Tensor, streams: Streams, steps: int, copies: int) -> Tensor:
        drawn = streams.normal(Purpose.ACTIONS, steps, self.shape.action_size, copies)
        return drawn.to(theta.dtype).transpose(0, 1) * exp(self._log_std(theta))

    def action(self, output: Tensor) -> Tensor:
        return output

    def _log_std(self, theta: Tensor) -> Tensor:
        return theta[:, self.model.size :, None].contiguous()


def policy_for(shape: EnvShape, settings: schema.Policy, sequence: int = 1) -> Policy:
    return (GaussianPolicy if shape.choices is None else CategoricalPolicy)(shape, settings, sequence)
