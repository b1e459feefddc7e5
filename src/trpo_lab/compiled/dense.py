"""A dense network for every run of a population, as the kernels compute it."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from trpo_lab.compiled.layout import ELU, PIECE, RELU, TANH, padded
from trpo_lab.compiled.library import HOST, library, shaped

_ACTIVATIONS = {"tanh": TANH, "relu": RELU, "elu": ELU}
_MOST_DIRECTIONS = 3
"""Each takes as much memory as the hidden layers."""


class Pass(NamedTuple):
    """A forward pass, with what its derivatives reuse."""

    weights: Tensor
    """[run, parameter]: each layer's weight [input, output], and then its bias."""
    features: Tensor
    """[run, sample, feature]"""
    hidden: Tensor
    """[run, sample, n]"""
    output: Tensor
    """[run, output, sample]"""


class Dense:
    def __init__(self, widths: Sequence[int], activation: str) -> None:
        """`widths` are of the features, each hidden layer, and the output."""
        self._features, self._outputs, self._is_deep = widths[0], widths[-1], len(widths) > 2
        rows, size, packed, held = [], 0, 0, 0
        for inputs, units in pairwise(widths):
            rows += [inputs, units, size, packed, held]
            size += (inputs + 1) * units
            packed += (padded(inputs) + 1) * padded(units)
            held += padded(units)
        self.size, self._held = size, held - padded(self._outputs) or padded(self._features)
        heading = [len(widths) - 1, _ACTIVATIONS[activation], widths[0], widths[-1], size, packed, self._held]
        self.table = torch.tensor(heading + rows, device=HOST)
        self.scratch_size = 3 * packed + PIECE * self._held

    def forward(self, weights: Tensor, features: Tensor, keep: bool = True) -> Pass:
        """Without `keep` it has no derivatives, and needs little memory."""
        runs, samples, _ = features.shape
        weights, features = shaped(weights, runs, self.size), shaped(features, runs, samples, self._features)
        hidden = weights.new_empty(runs, samples, self._held * keep)
        at = Pass(weights, features, hidden, weights.new_empty(runs, self._outputs, samples))
        library().forward(self.table, *at, weights.new_empty(self.scratch_size), runs, samples, keep)
        return at

    def slopes(self, at: Pass, relative: bool) -> Tensor | None:
        """What halves the cost of each further `jvp` and `vjp`; None if the outputs are too many for that.

        With `relative`, outputs are measured from the last one, which saves a direction. A shift of all
        outputs alike then goes unseen, and a cotangent must sum to 0.
        """
        directions = self._outputs - relative
        if not (self._is_deep and 1 <= directions <= _MOST_DIRECTIONS):
            return None
        pulls = torch.eye(self._outputs, device=HOST)
        slopes = at.hidden.new_empty(directions, *at.hidden.shape)
        self._derive(library().find_slopes, at, slopes, pulls[:-1] - pulls[-1] if relative else pulls)
        return slopes

    def jvp(self, at: Pass, tangent: Tensor, slopes: Tensor | None = None) -> Tensor:
        """The output's rate of change as the weights move along `tangent`."""
        change = torch.empty_like(at.output)
        self._derive(library().jvp, at, slopes, shaped(tangent, *at.weights.shape), change)
        return change

    def vjp(self, at: Pass, cotangent: Tensor, slopes: Tensor | None = None) -> Tensor:
        """The gradient of Σ cotangent · output in the weights."""
        gradient = torch.empty_like(at.weights)
        self._derive(library().vjp, at, slopes, shaped(cotangent, *at.output.shape), gradient)
        return gradient

    def _derive(self, kernel: Callable[..., None], at: Pass, slopes: Tensor | None, *own: Tensor) -> None:
        runs, samples, _ = at.features.shape
        hidden, scratch = shaped(at.hidden, runs, samples, self._held), at.hidden.new_empty(self.scratch_size)
        directions, slopes = (0, hidden) if slopes is None else (len(slopes), slopes)
        kernel(self.table, at.weights, at.features, hidden, slopes, *own, scratch, directions, runs, samples)
