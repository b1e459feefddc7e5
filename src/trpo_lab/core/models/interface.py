"""What a policy or a critic needs of its network.

Weights are one flat tensor [run, parameter]. Features are [run, sample, feature], and outputs are
[run, output, sample]. A recurrent model takes its samples as sequences, side by side. Each sample then ends
with whether it begins an episode, and the state before it. Only a sequence's first state is read.
"""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from torch import Tensor

type Stepper = Callable[[Tensor, Tensor | None], tuple[Tensor, Tensor | None]]
"""From one step's features and state [run, copy, state] to the outputs and the next state."""


class Forward(Protocol):
    """A forward pass, with what its derivatives reuse."""

    @property
    def output(self) -> Tensor: ...


class Linearised(Protocol):
    """Products with the Jacobian of the outputs in the weights."""

    def jvp(self, tangent: Tensor) -> Tensor: ...

    def vjp(self, cotangent: Tensor) -> Tensor: ...


class Model(Protocol):
    size: int
    """The number of weights."""
    width: int
    """About the most floats that a layer holds for one sample."""
    state_size: int
    """0 unless it is recurrent."""
    sequence: int
    """The samples that must stay together: 1 unless it is recurrent."""
    fixed: dict[str, Tensor]
    """Its buffers and frozen parameters, which every run shares."""

    def initial(self, rng: np.random.Generator) -> np.ndarray: ...

    def forward(self, weights: Tensor, features: Tensor) -> Forward: ...

    def vjp(self, at: Any, cotangent: Tensor) -> Tensor:
        """The gradient of Σ cotangent · output."""

    def samples(self, at: Any, kept: Tensor) -> Forward:
        """The pass over only those samples."""

    def linearised(self, at: Any, relative: bool) -> Linearised:
        """With `relative`, a shift of all outputs alike need not be right: a softmax cannot tell."""

    def stepper(self, weights: Tensor) -> Stepper: ...
