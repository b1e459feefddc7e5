"""The value function and its fit."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from trpo_lab.config import schema
from trpo_lab.core.kernels import blocks, shuffle
from trpo_lab.core.models import network
from trpo_lab.core.models.network import Network
from trpo_lab.core.normalization import Scaler, moments
from trpo_lab.core.numerics.optimizers import adam
from trpo_lab.core.numerics.run_tensors import Tensors, concatenate, select
from trpo_lab.core.rollout import Experience
from trpo_lab.core.streams import Purpose, Streams


class Critic:
    def __init__(self, features: int, settings: Sequence[schema.Critic]) -> None:
        """`settings` has each run's."""
        self._settings, self._lr = settings[0], torch.tensor([each.lr for each in settings])
        self.network = Network(features, settings[0].hidden, 1)

    def initial(self, rng: np.random.Generator) -> np.ndarray:
        return self.network.initial(rng, output_gain=1.0, spread=True)

    def values(self, weights: Tensor, features: Tensor) -> Tensor:
        """[run, sample, feature] -> [run, sample]"""
        pieces = [
            network.forward(self.network.layers(weights[rows]), features[rows]).output[:, 0]
            for rows in blocks(len(weights), features.shape[1] * self.network.width, weights.device)
        ]
        return torch.cat(pieces)

    def next_values(self, weights: Tensor, value: Tensor, experience: Experience, scaler: Scaler) -> Tensor:
        """V of the observation that each step reached, given V of each step's own: [run, copy, step]."""
        last = self.values(weights, scaler(experience.reached[:, :, -1]))
        result = torch.cat([value[..., 1:], last[..., None]], 2)
        # Run by run: padding them to one length would let a neighbour decide the product's shape.
        for run in experience.truncated.flatten(1).any(1).nonzero().flatten().tolist():
            row, cut = slice(run, run + 1), experience.truncated[run].nonzero(as_tuple=True)
            result[run][cut] = self.values(
                weights[row], scaler.rows(row)(experience.reached[run][cut][None])
            )[0]
        return result

    def fit(self, state: Tensors, features: Tensor, target: Tensor, streams: Streams) -> Tensors:
        """Adam on the mean squared error."""
        lr, minibatch = self._lr, self._settings.minibatch
        orders = streams.permutations(Purpose.CRITIC_BATCHES, self._settings.epochs, target.shape[1])
        floats = min(minibatch, target.shape[1]) * self.network.width
        return concatenate(
            self._fit(select(state, rows), features[rows], target[rows], lr[rows], orders[:, rows], minibatch)
            for rows in blocks(len(lr), floats, lr.device)
        )

    def _fit(
        self, state: Tensors, features: Tensor, target: Tensor, lr: Tensor, orders: Tensor, minibatch: int
    ) -> Tensors:
        weights, optimizer = state["weights"].clone(), state.get("optimizer", {})
        layers = self.network.layers(weights)
        for order in orders:
            inputs = shuffle(features, order).split(minibatch, 1)
            targets = target.gather(1, order)[:, None].split(minibatch, 2)
            for some_inputs, some_targets in zip(inputs, targets, strict=True):
                at = network.forward(layers, some_inputs)
                downhill = (some_targets - at.output).mul_(2 / some_targets.shape[2])
                weights += adam(optimizer, network.vjp(at, downhill), lr)
        return {"weights": weights, "optimizer": optimizer}


def explained_variance(value: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    """1 − Var(target − value) / Var(target)"""
    return 1 - moments(target - value, weight)[1] / moments(target, weight)[1]
