"""`model=mlp`: the kernels' network behind the model interface, and the same as an ordinary module."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from torch import Tensor

from trpo_lab.compiled.dense import Dense, Pass
from trpo_lab.config import schema
from trpo_lab.core.models.batched import Layers
from trpo_lab.core.models.initialisation import initial_weights
from trpo_lab.core.models.interface import Stepper
from trpo_lab.core.models.torch_module import Batched, TorchModule


class _Products(NamedTuple):
    jvp: Callable[[Tensor], Tensor]
    vjp: Callable[[Tensor], Tensor]


class Perceptron:
    state_size, sequence = 0, 1

    def __init__(self, inputs: int, outputs: int, settings: schema.Network, output_gain: float) -> None:
        self._widths, self._settings, self._gain = [inputs, *settings.hidden, outputs], settings, output_gain
        self.network = Dense(self._widths, settings.activation)
        self.size, self.width = self.network.size, max(self._widths)
        self.fixed: dict[str, Tensor] = {}

    def as_module(self) -> TorchModule:
        """For where there are no kernels. It has the same weights, in the same order."""
        build = functools.partial(Layers, self._widths, self._settings.activation)
        return TorchModule(build, (self._widths[0],), 1, Batched(self.initial, self.width))

    def initial(self, rng: np.random.Generator) -> np.ndarray:
        return initial_weights(rng, self._widths, self._settings.init, self._gain)

    def forward(self, weights: Tensor, features: Tensor) -> Pass:
        return self.network.forward(weights, features)

    def vjp(self, at: Pass, cotangent: Tensor) -> Tensor:
        return self.network.vjp(at, cotangent)

    def samples(self, at: Pass, kept: Tensor) -> Pass:
        features, hidden = at.features.index_select(1, kept), at.hidden.index_select(1, kept)
        return Pass(at.weights, features, hidden, at.output.index_select(2, kept))

    def linearised(self, at: Pass, relative: bool) -> _Products:
        network, slopes = self.network, self.network.slopes(at, relative)
        return _Products(
            lambda tangent: network.jvp(at, tangent, slopes), lambda pull: network.vjp(at, pull, slopes)
        )

    def stepper(self, weights: Tensor) -> Stepper:
        weights = weights.contiguous()
        return lambda features, _: (self.network.forward(weights, features, keep=False).output, None)
