"""First weights: each layer's [input, output], and then its bias."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from trpo_lab.compiled import draws
from trpo_lab.compiled.library import library

_SPREAD = 0.8


def initial_weights(
    rng: np.random.Generator, widths: Sequence[int], scheme: str, output_gain: float
) -> np.ndarray:
    """[parameter]. Biases are 0, but for a first hidden layer that is `spread`.

    With few inputs, plain orthogonal weights and zero biases make a tanh network nearly linear and exactly
    odd, which first-order methods are slow to leave. Spreading puts its units on tanh's bends.
    """
    stream, pieces = draws.streams_of(rng.integers(2**63, size=1)), []
    for depth, (rows, columns) in enumerate(pairwise(widths)):
        gain, bias = math.sqrt(2), stream.new_zeros(columns, dtype=torch.float64)
        if depth == len(widths) - 2:
            gain = output_gain
        elif depth == 0 and scheme == "spread":
            gain, bias = (
                max(gain, _SPREAD * math.sqrt(columns / rows)),
                _SPREAD * draws.normal(stream, columns),
            )
        if scheme == "xavier":  # Glorot and Bengio 2010
            weight = (2 * draws.uniform(stream, rows * columns) - 1) * math.sqrt(6 / (rows + columns))
        else:
            weight = gain * _orthogonal(stream, rows, columns)
        pieces += [weight.flatten(), bias.flatten()]
    return torch.cat(pieces).float().numpy()


def initial_gates(rng: np.random.Generator, inputs: int, state_size: int) -> np.ndarray:
    """A GRU's two layers, as torch draws them, but that its scale would leave a few inputs too faint."""
    stream = draws.streams_of(rng.integers(2**63, size=1))
    of_inputs = draws.normal(stream, inputs * 3 * state_size) / math.sqrt(inputs)
    others = (2 * draws.uniform(stream, (state_size + 2) * 3 * state_size) - 1) / math.sqrt(state_size)
    return torch.cat([of_inputs, others], 1)[0].float().numpy()


def _orthogonal(stream: Tensor, rows: int, columns: int) -> Tensor:
    matrix = draws.normal(stream, rows * columns).view(min(rows, columns), -1)
    library().orthonormalise(matrix, *matrix.shape)
    return matrix.T if rows >= columns else matrix
