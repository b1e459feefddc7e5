"""Builds the model that the settings name."""

import functools
import pkgutil

from trpo_lab.config import schema
from trpo_lab.core.models.interface import Model
from trpo_lab.core.models.modules import Convolutional, Recurrent
from trpo_lab.core.models.perceptron import Perceptron
from trpo_lab.core.models.torch_module import TorchModule
from trpo_lab.envs.interface import EnvShape

_BUILT_IN = {"cnn": Convolutional, "gru": Recurrent}


def model_for(
    settings: schema.Network, shape: EnvShape, outputs: int, output_gain: float, sequence: int
) -> Model:
    if settings.model == "mlp":
        return Perceptron(shape.inputs, outputs, settings, output_gain)
    if settings.model in _BUILT_IN:
        build = functools.partial(
            _BUILT_IN[settings.model], shape.observation_shape, outputs, settings, output_gain
        )
    else:
        build = functools.partial(pkgutil.resolve_name(settings.model), shape.observation_shape, outputs)
    return TorchModule(build, shape.observation_shape, sequence)
