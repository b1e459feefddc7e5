"""A tanh network for every run of a population, with its derivatives written out.

Parameters are one flat tensor [run, parameter]. Inputs and hidden activations are [run, sample, width].
Outputs are [run, output, sample]: they are few, and operations on them are fast only along the long axis.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from trpo_lab.core.kernels import matmul, tanh_, through_tanh_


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


class Network:
    def __init__(self, inputs: int, hidden: Sequence[int], outputs: int) -> None:
        self.shapes = list(pairwise([inputs, *hidden, outputs]))
        self._pieces = [size for rows, columns in self.shapes for size in (rows * columns, columns)]
        self.size = sum(self._pieces)
        self.width = max(inputs, *hidden, outputs)

    def initial(self, rng: np.random.Generator, output_gain: float) -> np.ndarray:
        """[parameter]: orthogonal weights and zero biases."""
        gains = [math.sqrt(2)] * (len(self.shapes) - 1) + [output_gain]
        pieces = []
        for (rows, columns), gain in zip(self.shapes, gains, strict=True):
            q, r = np.linalg.qr(rng.standard_normal((max(rows, columns), min(rows, columns))))
            q *= gain * np.sign(np.diag(r))
            pieces += [(q if rows >= columns else q.T).ravel(), np.zeros(columns)]
        return np.concatenate(pieces).astype(np.float32)

    def layers(self, parameters: Tensor) -> list[Layer]:
        """Views of `parameters`, so they follow a change made in place."""
        pieces = parameters.split_with_sizes(self._pieces, 1)
        return [
            Layer(weight.view(-1, *shape), bias.unsqueeze(1))
            for weight, bias, shape in zip(pieces[::2], pieces[1::2], self.shapes, strict=True)
        ]


def forward(layers: list[Layer], features: Tensor) -> Pass:
    inputs = [features]
    for weight, bias in layers[:-1]:
        inputs.append(tanh_(matmul(inputs[-1], weight).add_(bias)))
    weight, bias = layers[-1]
    return Pass(layers, inputs, matmul(inputs[-1], weight).mT.contiguous().add_(bias.mT))


def jvp(at: Pass, tangent: list[Layer]) -> Tensor:
    """The output's rate of change as the parameters move along `tangent`: [run, output, sample]."""
    change = matmul(at.inputs[0], tangent[0].weight).add_(tangent[0].bias)
    for layer, moved, inputs in zip(at.layers[1:], tangent[1:], at.inputs[1:], strict=True):
        carried = matmul(through_tanh_(change, inputs), layer.weight)
        change = carried.add_(matmul(inputs, moved.weight)).add_(moved.bias)
    return change.mT.contiguous()


def vjp(at: Pass, cotangent: Tensor) -> Tensor:
    """The gradient of Σ cotangent · output: [run, parameter]."""
    change = cotangent.mT
    pieces: list[Tensor] = []
    for depth in reversed(range(len(at.layers))):
        inputs = at.inputs[depth]
        pieces += [change.sum(1), matmul(inputs.mT, change).flatten(1)]
        if depth:
            # BLAS is faster on a weight that is laid out as it is read.
            change = through_tanh_(matmul(change, at.layers[depth].weight.mT.contiguous()), inputs)
    return torch.cat(pieces[::-1], 1)
