"""Products with a network's Jacobian at one point, for when many are needed."""

import functools

import torch
from torch import Tensor

from trpo_lab.core.kernels import long_dot, matmul
from trpo_lab.core.models import network
from trpo_lab.core.models.network import Layer, Pass

_MOST_DIRECTIONS, _MOST_FEATURES = 3, 32


class Jacobian:
    """One forward-mode or one reverse pass over cached activations."""

    def __init__(self, at: Pass) -> None:
        self._at = at

    def jvp(self, tangent: list[Layer]) -> Tensor:
        return network.jvp(self._at, tangent)

    def vjp(self, cotangent: Tensor) -> Tensor:
        return network.vjp(self._at, cotangent)


class NarrowJacobian(Jacobian):
    """For a network with few inputs and outputs: half the matrix products.

    How each output depends on each layer's pre-activations is the same in every product, so it is worked out
    once. A product then needs no pass from layer to layer. With `relative`, outputs are measured from the
    last one, which saves a direction: a softmax cannot tell, and its cotangents sum to 0.
    """

    def __init__(self, at: Pass, relative: bool) -> None:
        super().__init__(at)
        directions = torch.eye(at.output.shape[1], dtype=at.output.dtype)
        if relative:
            directions = directions[:-1] - directions[-1]
        cotangents = [direction[:, None].expand_as(at.output).contiguous() for direction in directions]
        *hidden, _ = zip(*(network.backward(at, each) for each in cotangents), strict=True)
        # Slopes are [run, sample, width], by direction.
        self._first, self._middle = hidden[0], list(zip(at.inputs[1:-1], hidden[1:], strict=True))
        # The first layer has few inputs, so products are taken on that side of it. The 1 carries its bias.
        self._features = torch.cat([at.inputs[0], torch.ones_like(at.inputs[0][..., :1])], 2).mT.contiguous()

    def jvp(self, tangent: list[Layer]) -> Tensor:
        # What the last layer adds to every output alike is harmless, so it needs no directions.
        change = network.output(tangent[-1], self._at.inputs[-1])
        rows, first = change.unbind(1), torch.cat(tangent[0], 1).mT.contiguous()
        for row, slope in zip(rows, self._first, strict=False):
            row += (matmul(slope, first).mT.contiguous() * self._features).sum(1)
        for moved, (inputs, slopes) in zip(tangent[1:-1], self._middle, strict=True):
            shift = matmul(inputs, moved.weight).add_(moved.bias)
            for row, slope in zip(rows, slopes, strict=False):
                row += long_dot(shift, slope)
        return change

    def vjp(self, cotangent: Tensor) -> Tensor:
        rows = cotangent.split(1, 1)
        first = [matmul(self._features * row, slope) for row, slope in zip(rows, self._first, strict=False)]
        pieces = [functools.reduce(torch.add, first).flatten(1)]
        for inputs, slopes in self._middle:
            change = slopes[0] * rows[0].mT
            for row, slope in zip(rows[1:], slopes[1:], strict=False):
                change.addcmul_(slope, row.mT)
            pieces += network.layer_gradient(inputs, change)
        return torch.cat([*pieces, *network.layer_gradient(self._at.inputs[-1], cotangent.mT)], 1)


def jacobian(at: Pass, relative: bool) -> Jacobian:
    """The faster of the two for this network."""
    directions, features = at.output.shape[1] - relative, at.inputs[0].shape[2]
    is_narrow = 1 <= directions <= _MOST_DIRECTIONS and features <= _MOST_FEATURES
    return NarrowJacobian(at, relative) if is_narrow and len(at.layers) > 2 else Jacobian(at)
