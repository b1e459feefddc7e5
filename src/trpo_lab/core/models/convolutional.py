"""`model=cnn`: an ordinary module, as a user would write it."""

import math
from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn

from trpo_lab.config import schema

_ACTIVATIONS = {"tanh": nn.Tanh, "relu": nn.ReLU, "elu": nn.ELU}
_FOR_LARGE_IMAGES = ((32, 8, 4), (64, 4, 2), (64, 3, 1))
"""Each layer's channels, kernel and stride (Mnih et al. 2015). They need 36 pixels a side."""
_FOR_SMALL_IMAGES = ((16, 3, 1),)
"""Young and Tian 2019."""


class Convolutional(nn.Module):
    def __init__(
        self, shape: Sequence[int], outputs: int, settings: schema.Network, output_gain: float
    ) -> None:
        super().__init__()
        self._shape = (1, *shape) if len(shape) == 2 else tuple(shape)
        self._channels_last = self._shape[2] <= self._shape[0]
        channels, *sides = (self._shape[2], *self._shape[:2]) if self._channels_last else self._shape
        layers: list[nn.Module] = []
        for width, kernel, stride in _FOR_LARGE_IMAGES if min(sides) >= 36 else _FOR_SMALL_IMAGES:
            kernel = min(kernel, *sides)
            layers += [nn.Conv2d(channels, width, kernel, stride), _ACTIVATIONS[settings.activation]()]
            channels, sides = width, [(side - kernel) // stride + 1 for side in sides]
        widths = [channels * math.prod(sides), *settings.hidden]
        self.convolutions = nn.Sequential(*layers)
        self.dense = nn.Sequential(*_dense(widths, settings), nn.Linear(widths[-1], outputs))
        _initialise(self, settings, output_gain)

    def forward(self, observation: Tensor) -> Tensor:
        image = observation.reshape(-1, *self._shape)
        maps = self.convolutions(image.permute(0, 3, 1, 2) if self._channels_last else image)
        output: Tensor = self.dense(maps.permute(0, 2, 3, 1).flatten(1))
        return output


def _dense(widths: list[int], settings: schema.Network) -> list[nn.Module]:
    return [
        layer
        for pair in pairwise(widths)
        for layer in (nn.Linear(*pair), _ACTIVATIONS[settings.activation]())
    ]


def _initialise(module: nn.Module, settings: schema.Network, output_gain: float) -> None:
    layers = [layer for layer in module.modules() if isinstance(layer, nn.Linear | nn.Conv2d)]
    for layer in layers:
        if settings.init == "xavier":
            nn.init.xavier_uniform_(layer.weight)
        else:
            nn.init.orthogonal_(layer.weight, output_gain if layer is layers[-1] else math.sqrt(2))
        assert layer.bias is not None
        nn.init.zeros_(layer.bias)
