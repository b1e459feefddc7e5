"""A dense network for every run of a population, with its derivatives written out.

Parameters are one flat tensor [run, parameter]. Inputs and hidden activations are [run, sample, width].
Outputs are [run, output, sample]: they are few, and operations on them are fast only along the long axis.
"""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from trpo_lab.core.kernels import biased_elu_, biased_tanh_, matmul, through_tanh_

SPREAD = 0.8


class Activation(NamedTuple):
    apply_: Callable[[Tensor, Tensor], Tensor]
    """f(values + bias), in place."""
    through_: Callable[[Tensor, Tensor], Tensor]
    """A change times f′, in place, given f's own output."""


ACTIVATIONS = {
    "tanh": Activation(biased_tanh_, through_tanh_),
    "relu": Activation(
        lambda values, bias: values.add_(bias).relu_(), lambda change, out: change.mul_(out > 0)
    ),
    "elu": Activation(biased_elu_, lambda change, out: change.mul_(out.clamp(max=0).add_(1))),
}


class Layer(NamedTuple):
    weight: Tensor
    """[run, input, output]"""
    bias: Tensor
    """[run, 1, output]"""


class Pass(NamedTuple):
    """A forward pass, with what its derivatives reuse."""

    layers: list[Layer]
    inputs: list[Tensor]
    """Each layer's input."""
    output: Tensor
    activation: Activation


class Network:
    def __init__(self, inputs: int, hidden: Sequence[int], outputs: int) -> None:
        self.shapes = list(pairwise([inputs, *hidden, outputs]))
        self._pieces = [size for rows, columns in self.shapes for size in (rows * columns, columns)]
        self.size = sum(self._pieces)
        self.width = max(inputs, *hidden, outputs)

    def initial(self, rng: np.random.Generator, output_gain: float, spread: bool) -> np.ndarray:
        """[parameter]: orthogonal weights. Biases are 0, but for a first hidden layer that is `spread`.

        With few inputs, plain orthogonal weights and zero biases make a tanh network nearly linear and
        exactly odd, which first-order methods are slow to leave. Spreading puts its units on tanh's bends.
        """
        pieces = []
        for depth, (rows, columns) in enumerate(self.shapes):
            gain, bias = math.sqrt(2), np.zeros(columns)
            if depth == len(self.shapes) - 1:
                gain = output_gain
            elif depth == 0 and spread:
                gain, bias = (
                    max(gain, SPREAD * math.sqrt(columns / rows)),
                    SPREAD * rng.standard_normal(columns),
                )
            q, r = np.linalg.qr(rng.standard_normal((max(rows, columns), min(rows, columns))))
            q *= gain * np.sign(np.diag(r))
            pieces += [(q if rows >= columns else q.T).ravel(), bias]
        return np.concatenate(pieces).astype(np.float32)

    def xavier(self, rng: np.random.Generator) -> np.ndarray:
        """[parameter]: uniform weights (Glorot and Bengio 2010), and biases of 0."""
        layers = [
            (rng.uniform(-1, 1, rows * columns) * math.sqrt(6 / (rows + columns)), np.zeros(columns))
            for rows, columns in self.shapes
        ]
        return np.concatenate([piece for layer in layers for piece in layer]).astype(np.float32)

    def layers(self, parameters: Tensor) -> list[Layer]:
        """Views of `parameters`, so they follow a change made in place."""
        pieces = parameters.split_with_sizes(self._pieces, 1)
        return [
            Layer(weight.view(-1, *shape), bias.unsqueeze(1))
            for weight, bias, shape in zip(pieces[::2], pieces[1::2], self.shapes, strict=True)
        ]


def forward(layers: list[Layer], features: Tensor, activation: Activation) -> Pass:
    inputs = [features]
    for weight, bias in layers[:-1]:
        inputs.append(activation.apply_(matmul(inputs[-1], weight), bias))
    return Pass(layers, inputs, output(layers[-1], inputs[-1]), activation)


def output(layer: Layer, inputs: Tensor) -> Tensor:
    return matmul(inputs, layer.weight).mT.contiguous().add_(layer.bias.mT)


def jvp(at: Pass, tangent: list[Layer]) -> Tensor:
    """The output's rate of change as the parameters move along `tangent`: [run, output, sample]."""
    change = matmul(at.inputs[0], tangent[0].weight).add_(tangent[0].bias)
    for layer, moved, inputs in zip(at.layers[1:], tangent[1:], at.inputs[1:], strict=True):
        carried = matmul(at.activation.through_(change, inputs), layer.weight)
        change = carried.add_(matmul(inputs, moved.weight)).add_(moved.bias)
    return change.mT.contiguous()


def vjp(at: Pass, cotangent: Tensor) -> Tensor:
    """The gradient of Σ cotangent · output: [run, parameter]."""
    layers = zip(at.inputs, backward(at, cotangent), strict=True)
    return torch.cat([piece for inputs, change in layers for piece in layer_gradient(inputs, change)], 1)


def backward(at: Pass, cotangent: Tensor) -> list[Tensor]:
    """The gradient of Σ cotangent · output in each layer's pre-activations: [run, sample, width]."""
    changes = [cotangent.mT]
    for layer, inputs in zip(at.layers[:0:-1], at.inputs[:0:-1], strict=True):
        # BLAS is faster on a weight that is laid out as it is read.
        changes.append(at.activation.through_(matmul(changes[-1], layer.weight.mT.contiguous()), inputs))
    return changes[::-1]


def layer_gradient(inputs: Tensor, change: Tensor) -> list[Tensor]:
    """Of a layer's weight and bias, flat, given that of its pre-activations."""
    return [matmul(inputs.mT, change).flatten(1), change.sum(1)]
