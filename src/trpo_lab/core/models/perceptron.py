"""`model=mlp`: the tuned network, behind the model interface."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from torch import Tensor

from trpo_lab.config import schema
from trpo_lab.core.models import network
from trpo_lab.core.models.interface import Stepper
from trpo_lab.core.models.jacobian import jacobian
from trpo_lab.core.models.network import ACTIVATIONS, Network, Pass


class _Products(NamedTuple):
    jvp: Callable[[Tensor], Tensor]
    vjp: Callable[[Tensor], Tensor]


class Perceptron:
    state_size, sequence = 0, 1

    def __init__(self, inputs: int, outputs: int, settings: schema.Network, output_gain: float) -> None:
        self._network, self._activation = (
            Network(inputs, settings.hidden, outputs),
            ACTIVATIONS[settings.activation],
        )
        self._init, self._output_gain = settings.init, output_gain
        self.size, self.width = self._network.size, self._network.width
        self.fixed: dict[str, Tensor] = {}
        self._viewed: Tensor | None = None

    def initial(self, rng: np.random.Generator) -> np.ndarray:
        if self._init == "xavier":
            return self._network.xavier(rng)
        return self._network.initial(rng, self._output_gain, spread=self._init == "spread")

    def forward(self, weights: Tensor, features: Tensor) -> Pass:
        if weights is not self._viewed:  # a fit changes one tensor in place, many times
            self._viewed, self._layers = weights, self._network.layers(weights)
        return network.forward(self._layers, features, self._activation)

    def vjp(self, at: Pass, cotangent: Tensor) -> Tensor:
        return network.vjp(at, cotangent)

    def samples(self, at: Pass, kept: Tensor) -> Pass:
        inputs = [tensor.index_select(1, kept) for tensor in at.inputs]
        return at._replace(inputs=inputs, output=at.output.index_select(2, kept))

    def linearised(self, at: Pass, relative: bool) -> _Products:
        slopes = jacobian(at, relative)
        return _Products(lambda tangent: slopes.jvp(self._network.layers(tangent)), slopes.vjp)

    def stepper(self, weights: Tensor) -> Stepper:
        layers = self._network.layers(weights)
        return lambda features, _: (network.forward(layers, features, self._activation).output, None)
