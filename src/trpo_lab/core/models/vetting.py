"""Refuses a user's module with which a ratio or a KL would mean nothing."""

import pkgutil

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.nn.modules.dropout import _DropoutNd

from trpo_lab.envs.global_random import GlobalRandom
from trpo_lab.errors import UserError

_SAMPLES = 5
_RULE = "A policy's output must depend on its weights and that observation alone, or the KL means nothing."


def vet(target: str, shape: tuple[int, ...], outputs: int) -> None:
    with GlobalRandom(0):
        try:
            module = pkgutil.resolve_name(target)(shape, outputs)
        except Exception as error:
            raise UserError(f"{target} cannot be built as Class({shape}, {outputs}). {error!r}") from None
        if not isinstance(module, nn.Module):
            raise UserError(f"{target} must be a torch.nn.Module, and gave a {type(module).__name__}.")
        for name, layer in module.named_modules():
            rate = layer.p if isinstance(layer, _DropoutNd) else getattr(layer, "dropout", 0)
            if isinstance(layer, _BatchNorm | nn.RReLU) or (isinstance(rate, float) and rate > 0):
                raise UserError(
                    f"{target} has a {type(layer).__name__} at '{name}'. {_RULE} LayerNorm works."
                )
        _try(target, module.eval(), torch.rand(_SAMPLES, *shape), outputs)


def _try(target: str, module: nn.Module, observations: Tensor, outputs: int) -> None:
    state_size = getattr(module, "state_size", 0)

    def call(batch: Tensor) -> Tensor:
        try:
            output = module(batch, torch.zeros(len(batch), state_size))[0] if state_size else module(batch)
        except Exception as error:
            raise UserError(
                f"{target} fails on observations of the shape {tuple(batch.shape)}. {error!r}"
            ) from None
        found = tuple(output.shape) if isinstance(output, Tensor) else type(output).__name__
        if found != (len(batch), outputs):
            raise UserError(f"{target} must give a tensor of the shape {(len(batch), outputs)}, not {found}.")
        return torch.as_tensor(output)

    whole = call(observations)
    if not whole.requires_grad or whole.dtype != torch.float32:
        raise UserError(f"{target} must give float32 outputs that have a gradient in its parameters.")
    if not torch.equal(whole, call(observations)):
        raise UserError(f"{target} gives two outputs for one input. {_RULE}")
    if not torch.allclose(whole[:2], call(observations[:2]), rtol=1e-3, atol=1e-4 * whole.abs().max().item()):
        raise UserError(f"{target} mixes the samples of a batch. {_RULE}")
