"""A network: two layers with a skip connection and a layer norm."""

import math

from torch import Tensor, nn


class Residual(nn.Module):
    def __init__(self, observation_shape: tuple[int, ...], outputs: int) -> None:
        super().__init__()
        self.inner = nn.Linear(math.prod(observation_shape), 32)
        self.block = nn.Sequential(nn.LayerNorm(32), nn.Linear(32, 32), nn.Tanh())
        self.head = nn.Linear(32, outputs)

    def forward(self, observation: Tensor) -> Tensor:
        hidden = self.inner(observation.flatten(1)).tanh()
        return self.head(hidden + self.block(hidden))
