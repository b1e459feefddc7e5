"""Modules that take every run at once, each with its own weights, and whose bits hold on any processor.

A layer is [run, input + 1, output], and its last row is its bias. Torch does only what it rounds exactly.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from trpo_lab.core import kernels


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, left: Tensor, right: Tensor) -> Tensor:
        context.save_for_backward(left, right)
        return kernels.matmul(left.detach(), right.detach())

    @staticmethod
    def backward(context: Any, change: Tensor) -> tuple[Tensor | None, Tensor | None]:
        (left, right), needed = context.saved_tensors, context.needs_input_grad
        return (
            _Product.apply(change, right.mT) if needed[0] else None,
            _Product.apply(left.mT, change) if needed[1] else None,
        )


class _Elementary(torch.autograd.Function):
    """A function of each element, whose slope follows from its own output."""

    @staticmethod
    def forward(context: Any, values: Tensor, function: Callable[[Tensor], Tensor], slope: Any) -> Tensor:
        results, context.slope = function(values.detach()), slope
        context.save_for_backward(results)
        return results

    @staticmethod
    def backward(context: Any, change: Tensor) -> tuple[Tensor, None, None]:
        return change * context.slope(*context.saved_tensors), None, None


def _affine(values: Tensor, layer: Tensor) -> Tensor:
    """Adding the bias apart would leave its gradient to torch's sum."""
    result: Tensor = _Product.apply(nn.functional.pad(values, (0, 1), value=1.0), layer)
    return result


def _tanh(values: Tensor) -> Tensor:
    result: Tensor = _Elementary.apply(values, kernels.tanh, lambda out: 1 - out * out)
    return result


def _elu(values: Tensor) -> Tensor:
    below: Tensor = _Elementary.apply(values.clamp(max=0), kernels.expm1, lambda out: out + 1)
    return torch.where(values > 0, values, below)


_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {"tanh": _tanh, "relu": torch.relu, "elu": _elu}


class Layers(nn.Module):
    def __init__(self, widths: Sequence[int], activation: str) -> None:
        super().__init__()
        self._activation = _ACTIVATIONS[activation]
        self.layers = nn.ParameterList(torch.zeros(rows + 1, columns) for rows, columns in pairwise(widths))

    def forward(self, values: Tensor) -> Tensor:
        for depth, layer in enumerate(self.layers):
            values = _affine(self._activation(values) if depth else values, layer)
        return values


class Recurrent(nn.Module):
    """A GRU (Cho et al. 2014), and then layers that read the observation, the state and its change.

    A speed is in that change; from the state alone it is the small difference of two large numbers, and slow
    to learn.
    """

    def __init__(self, inputs: int, state_size: int, widths: Sequence[int], activation: str) -> None:
        super().__init__()
        self.state_size = state_size
        self.of_input = nn.Parameter(torch.zeros(inputs + 1, 3 * state_size))
        self.of_state = nn.Parameter(torch.zeros(state_size + 1, 3 * state_size))
        self.dense = Layers(widths, activation)

    def forward(self, observation: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        sizes = [2 * self.state_size, self.state_size]
        seen_gates, seen = _affine(observation, self.of_input).split(sizes, -1)
        held_gates, held = _affine(state, self.of_state).split(sizes, -1)
        reset, keep = (0.5 * _tanh(0.5 * (seen_gates + held_gates)) + 0.5).chunk(2, -1)  # the sigmoid
        candidate = _tanh(seen + reset * held)
        after = candidate + keep * (state - candidate)
        return self.dense(torch.cat([observation, after, after - state], -1)), after
