"""Products with a network's Jacobian at one point, for when many are needed."""

import torch
from torch import Tensor

from trpo_lab.core import network
from trpo_lab.core.kernels import long_dot, matmul
from trpo_lab.core.network import Layer, Pass

_MOST_DIRECTIONS = 3


class Jacobian:
    """One forward-mode or one reverse pass over cached activations."""

    def __init__(self, at: Pass) -> None:
        self._at = at

    def jvp(self, tangent: list[Layer]) -> Tensor:
        return network.jvp(self._at, tangent)

    def vjp(self, cotangent: Tensor) -> Tensor:
        return network.vjp(self._at, cotangent)


class NarrowJacobian(Jacobian):
    """For a network with few outputs: half the matrix products.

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
        self._slopes = list(zip(*(network.backward(at, each) for each in cotangents), strict=True))
        """By layer and direction: [run, sample, width]."""

    def jvp(self, tangent: list[Layer]) -> Tensor:
        change = torch.zeros_like(self._at.output)
        rows = change.unbind(1)
        for inputs, moved, slopes in zip(self._at.inputs[:-1], tangent, self._slopes, strict=False):
            shift = matmul(inputs, moved.weight).add_(moved.bias)
            for row, slope in zip(rows, slopes, strict=False):
                row += long_dot(shift, slope)
        # What the last layer adds to every output alike is harmless, so it needs no directions.
        return change.add_(network.output(tangent[-1], self._at.inputs[-1]))

    def vjp(self, cotangent: Tensor) -> Tensor:
        columns = cotangent[..., None].unbind(1)
        pieces = []
        for inputs, slopes in zip(self._at.inputs[:-1], self._slopes, strict=False):
            change = slopes[0] * columns[0]
            for slope, column in zip(slopes[1:], columns[1:], strict=False):
                change.addcmul_(slope, column)
            pieces += network.layer_gradient(inputs, change)
        return torch.cat([*pieces, *network.layer_gradient(self._at.inputs[-1], cotangent.mT)], 1)


def jacobian(at: Pass, relative: bool) -> Jacobian:
    """The faster of the two for this network."""
    directions = at.output.shape[1] - relative
    return (
        NarrowJacobian(at, relative)
        if len(at.layers) > 2 and 1 <= directions <= _MOST_DIRECTIONS
        else Jacobian(at)
    )
