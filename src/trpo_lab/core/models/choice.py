"""Builds the model that the settings name."""

import functools
import pkgutil

import numpy as np
import torch

from trpo_lab.config import schema
from trpo_lab.core.models.batched import Recurrent
from trpo_lab.core.models.convolutional import Convolutional
from trpo_lab.core.models.initialisation import initial_gates, initial_weights
from trpo_lab.core.models.interface import Model
from trpo_lab.core.models.perceptron import Perceptron
from trpo_lab.core.models.torch_module import Batched, TorchModule
from trpo_lab.envs.interface import EnvShape


def model_for(
    settings: schema.Network, shape: EnvShape, outputs: int, output_gain: float, sequence: int
) -> Model:
    if settings.model == "mlp":
        perceptron = Perceptron(shape.inputs, outputs, settings, output_gain)
        return perceptron if torch.get_default_device().type == "cpu" else perceptron.as_module()
    if settings.model == "gru":
        return _recurrent(settings, shape.inputs, outputs, output_gain, sequence)
    if settings.model == "cnn":
        build = functools.partial(Convolutional, shape.observation_shape, outputs, settings, output_gain)
    else:
        build = functools.partial(pkgutil.resolve_name(settings.model), shape.observation_shape, outputs)
    return TorchModule(build, shape.observation_shape, sequence)


def _recurrent(
    settings: schema.Network, inputs: int, outputs: int, output_gain: float, sequence: int
) -> Model:
    state_size, *hidden = settings.hidden
    widths = [inputs + 2 * state_size, *hidden, outputs]

    def initial(rng: np.random.Generator) -> np.ndarray:
        gates = initial_gates(rng, inputs, state_size)
        return np.concatenate([gates, initial_weights(rng, widths, settings.init, output_gain)])

    build = functools.partial(Recurrent, inputs, state_size, widths, settings.activation)
    return TorchModule(build, (inputs,), sequence, Batched(initial, max(widths)))
