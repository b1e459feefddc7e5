"""Arithmetic that a kernel applies to numbers, and a GPU to whole tensors."""

from collections.abc import Callable
from typing import Any

import numpy as np

_MEAN_DECAY, _SQUARE_DECAY, _ONE = np.float32(0.9), np.float32(0.999), np.float32(1)
_MEAN_RATE, _SQUARE_RATE, _EPSILON = _ONE - _MEAN_DECAY, _ONE - _SQUARE_DECAY, np.float32(1e-8)


def adam_corrections(mean_bias: Any, square_bias: Any, lr: Any) -> tuple[Any, Any, Any, Any]:
    """The shares of each moment that are still its start at 0; and what `adam_step` needs to undo them."""
    mean_bias, square_bias = mean_bias * _MEAN_DECAY, square_bias * _SQUARE_DECAY
    return mean_bias, square_bias, lr / (-mean_bias + _ONE), _ONE / (-square_bias + _ONE)


def adam_step(
    mean: Any, square: Any, gradient: Any, rate: Any, unbias: Any, sqrt: Callable[[Any], Any]
) -> tuple[Any, Any, Any]:
    """The new moments, and the step."""
    mean = mean + (gradient - mean) * _MEAN_RATE
    square = square + (gradient * gradient - square) * _SQUARE_RATE
    return mean, square, mean * rate / (sqrt(square * unbias) + _EPSILON)
