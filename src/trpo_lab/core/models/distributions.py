"""Action distributions and their derivatives.

Each is built from `statistics` [run, statistic, sample]: logits, or means followed by log deviations.
Actions are [run, action, sample]. A value for each sample is [run, sample]. A gradient is taken with respect
to the statistics, sample by sample, and has their shape.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate

import torch
from torch import Tensor

from trpo_lab.core.kernels import exp, expm1, log, total

_LOG_ROOT_TAU = 0.9189385332046728


class Categorical:
    """Independent choices, one for each entry of `choices`."""

    def __init__(self, statistics: Tensor, choices: Sequence[int]) -> None:
        self._choices = list(choices)
        shifted = _join([head - head.amax(1, keepdim=True) for head in self._heads(statistics)])
        # Kept as logarithms, so that the KL stays finite when a probability underflows.
        self.log_p = shifted - log(self._total(exp(shifted)))

    @cached_property
    def p(self) -> Tensor:
        return exp(self.log_p)

    def log_prob(self, action: Tensor) -> Tensor:
        return total(self.log_p.gather(1, self._rows(action)), 1)

    def entropy(self) -> Tensor:
        return -total(self.p * self.log_p, 1)

    def kl_from(self, old: Categorical) -> Tensor:
        """KL(old ‖ self)"""
        return total(old.p * (old.log_p - self.log_p), 1)

    def log_prob_gradient(self, action: Tensor) -> Tensor:
        return torch.zeros_like(self.p).scatter_(1, self._rows(action), 1.0).sub_(self.p)

    def entropy_gradient(self) -> Tensor:
        return -self.fisher_product(self.log_p)

    def kl_gradient(self, old: Categorical) -> Tensor:
        return self.p - old.p

    def fisher_product(self, tangent: Tensor) -> Tensor:
        """(diag p − ppᵀ) · tangent, within each choice."""
        return self.p * (tangent - self._total(self.p * tangent))

    def _heads(self, values: Tensor) -> Sequence[Tensor]:
        return values.split_with_sizes(self._choices, 1)

    def _total(self, values: Tensor) -> Tensor:
        """The sum within each choice, beside each of its values."""
        if len(self._choices) == 1:
            return total(values, 1, keepdim=True)
        return _join([total(head, 1, keepdim=True).expand_as(head) for head in self._heads(values)])

    def _rows(self, action: Tensor) -> Tensor:
        if len(self._choices) == 1:
            return action
        return action + torch.tensor([0, *accumulate(self._choices[:-1])])[:, None]


class Gaussian:
    """Independent normal actions."""

    def __init__(self, statistics: Tensor) -> None:
        self.mean, self.log_std = statistics.chunk(2, 1)
        self._inverse_std = exp(-self.log_std)

    def log_prob(self, action: Tensor) -> Tensor:
        z = self._standardised(action)
        return total(-0.5 * z * z - self.log_std - _LOG_ROOT_TAU, 1)

    def entropy(self) -> Tensor:
        return total(self.log_std + (_LOG_ROOT_TAU + 0.5), 1)

    def kl_from(self, old: Gaussian) -> Tensor:
        """KL(old ‖ self)"""
        z, log_ratio = self._standardised(old.mean), old.log_std - self.log_std
        return total(0.5 * (z * z + expm1(2 * log_ratio)) - log_ratio, 1)

    def log_prob_gradient(self, action: Tensor) -> Tensor:
        z = self._standardised(action)
        return torch.cat([z * self._inverse_std, z * z - 1], 1)

    def entropy_gradient(self) -> Tensor:
        return torch.cat([torch.zeros_like(self.mean), torch.ones_like(self.mean)], 1)

    def kl_gradient(self, old: Gaussian) -> Tensor:
        z, log_ratio = self._standardised(old.mean), old.log_std - self.log_std
        return -torch.cat([z * self._inverse_std, z * z + expm1(2 * log_ratio)], 1)

    def _standardised(self, action: Tensor) -> Tensor:
        return (action - self.mean) * self._inverse_std


def _join(heads: list[Tensor]) -> Tensor:
    return heads[0] if len(heads) == 1 else torch.cat(heads, 1)
