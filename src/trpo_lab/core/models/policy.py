"""Policies: a network and the distribution that its output describes.

θ is [run, parameter]. Features are [run, sample, feature], and actions [run, action, sample].
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from trpo_lab.config import schema
from trpo_lab.core.models import network
from trpo_lab.core.models.distributions import Categorical, Gaussian
from trpo_lab.core.models.jacobian import jacobian
from trpo_lab.core.models.network import Layer, Network, Pass
from trpo_lab.envs.interface import EnvShape

# A small last layer starts every action equally likely, or every mean near 0.
_OUTPUT_GAIN = 0.01


class Policy(ABC):
    network: Network
    size: int
    """The length of θ."""

    def initial(self, rng: np.random.Generator, settings: schema.Policy) -> np.ndarray:
        return self.network.initial(rng, _OUTPUT_GAIN, spread=settings.init == "spread")

    def layers(self, theta: Tensor) -> list[Layer]:
        return self.network.layers(theta[:, : self.network.size])

    def forward(self, theta: Tensor, features: Tensor) -> Pass:
        return network.forward(self.layers(theta), features)

    def vjp(self, at: Pass, cotangent: Tensor) -> Tensor:
        """The gradient in θ of Σ cotangent · statistics."""
        return network.vjp(at, cotangent)

    def actor(self, theta: Tensor) -> Callable[[Tensor, Tensor | None], Tensor]:
        """A function of features and `noise` to actions. With no noise it gives the most likely ones."""
        layers = self.layers(theta)

        def act(features: Tensor, noise: Tensor | None) -> Tensor:
            output = network.forward(layers, features).output
            return self._action(output if noise is None else output.add_(noise))

        return act

    @abstractmethod
    def distribution(self, theta: Tensor, at: Pass) -> Any: ...

    @abstractmethod
    def fisher(self, theta: Tensor, at: Pass, weight: Tensor) -> Callable[[Tensor], Tensor]:
        """v -> Fv, where F is the mean by `weight` [run, 1, sample] of JᵀMJ.

        J is the Jacobian of the distribution's statistics, and M is their own Fisher matrix.
        """

    @abstractmethod
    def noise(self, theta: Tensor, generators: list[np.random.Generator], steps: int, copies: int) -> Tensor:
        """[step, run, output, copy]: added to the network's output, it makes `actor` sample."""

    @abstractmethod
    def _action(self, output: Tensor) -> Tensor: ...


class CategoricalPolicy(Policy):
    def __init__(self, features: int, hidden: Sequence[int], choices: Sequence[int]) -> None:
        self.network = Network(features, hidden, sum(choices))
        self.size = self.network.size
        self._choices = list(choices)

    def distribution(self, theta: Tensor, at: Pass) -> Categorical:
        return Categorical(at.output, self._choices)

    def fisher(self, theta: Tensor, at: Pass, weight: Tensor) -> Callable[[Tensor], Tensor]:
        distribution, slopes = self.distribution(theta, at), jacobian(at, relative=len(self._choices) == 1)
        return lambda vector: slopes.vjp(
            distribution.fisher_product(slopes.jvp(self.layers(vector))).mul_(weight)
        )

    def noise(self, theta: Tensor, generators: list[np.random.Generator], steps: int, copies: int) -> Tensor:
        # The largest of logits plus Gumbel noise is a sample of their softmax.
        shape = (steps, sum(self._choices), copies)
        uniform = torch.as_tensor(np.stack([rng.random(shape) for rng in generators], 1))
        return uniform.log_().neg_().log_().neg_().to(theta.dtype)

    def _action(self, output: Tensor) -> Tensor:
        if len(self._choices) == 1:
            return output.max(1, keepdim=True).indices
        return torch.cat([head.max(1, keepdim=True).indices for head in output.split(self._choices, 1)], 1)


class GaussianPolicy(Policy):
    """The network gives the means. The log deviations do not depend on the state, and end θ."""

    def __init__(self, features: int, hidden: Sequence[int], actions: int) -> None:
        self.network = Network(features, hidden, actions)
        self.size = self.network.size + actions
        self._actions = actions

    def initial(self, rng: np.random.Generator, settings: schema.Policy) -> np.ndarray:
        log_std = np.full(self._actions, settings.log_std, np.float32)
        return np.concatenate([super().initial(rng, settings), log_std])

    def distribution(self, theta: Tensor, at: Pass) -> Gaussian:
        return Gaussian(torch.cat([at.output, self._log_std(theta).expand_as(at.output)], 1))

    def fisher(self, theta: Tensor, at: Pass, weight: Tensor) -> Callable[[Tensor], Tensor]:
        # M is diagonal: 1/σ² for a mean, and 2 for a log deviation.
        precision, slopes = weight * (-2 * self._log_std(theta)).exp(), jacobian(at, relative=False)

        def product(vector: Tensor) -> Tensor:
            of_network = slopes.vjp(slopes.jvp(self.layers(vector)).mul_(precision))
            return torch.cat([of_network, 2 * vector[:, self.network.size :]], 1)

        return product

    def vjp(self, at: Pass, cotangent: Tensor) -> Tensor:
        of_mean, of_log_std = cotangent.chunk(2, 1)
        return torch.cat([super().vjp(at, of_mean), of_log_std.sum(2)], 1)

    def noise(self, theta: Tensor, generators: list[np.random.Generator], steps: int, copies: int) -> Tensor:
        drawn = [rng.standard_normal((steps, self._actions, copies), np.float32) for rng in generators]
        return torch.as_tensor(np.stack(drawn, 1)) * self._log_std(theta).exp()

    def _action(self, output: Tensor) -> Tensor:
        return output

    def _log_std(self, theta: Tensor) -> Tensor:
        return theta[:, self.network.size :, None].contiguous()


def policy_for(shape: EnvShape, hidden: Sequence[int]) -> Policy:
    if shape.choices is None:
        return GaussianPolicy(shape.observation_size, hidden, shape.action_size)
    return CategoricalPolicy(shape.observation_size, hidden, shape.choices)
