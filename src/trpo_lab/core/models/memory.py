"""A recurrent model's state along a rollout."""

import torch
from torch import Tensor

from trpo_lab.core.models.interface import Model
from trpo_lab.core.numerics.run_tensors import Tensors


def states_along(
    model: Model, weights: Tensor, features: Tensor, ended: Tensor, carried: Tensors
) -> tuple[Tensor, Tensor]:
    """The output [run, output, copy, step] and the state after each step [run, copy, step, state].

    `features` are [run, copy, step, feature]. `carried` keeps the state from one rollout to the next.
    """
    step, outputs, states = model.stepper(weights), [], []
    state = carried.get("state", torch.zeros(*ended.shape[:2], model.state_size))
    for inputs, is_last in zip(features.unbind(2), ended.unbind(2), strict=True):
        output, after = step(inputs, state)
        assert after is not None
        outputs.append(output)
        states.append(after)
        state = after.masked_fill(is_last[..., None], 0)
    carried["state"] = state
    return torch.stack(outputs, 3), torch.stack(states, 2)


def memory_columns(first: Tensor, after: Tensor, ended: Tensor) -> Tensor:
    """[run, sample, 1 + state]: what each sample ends with, given the state at the rollout's start."""
    begins = torch.cat([torch.zeros_like(ended[..., :1]), ended[..., :-1]], 2)[..., None]
    before = torch.cat([first[:, :, None], after[:, :, :-1]], 2).masked_fill(begins, 0)
    return torch.cat([begins.to(before.dtype), before], 3).flatten(1, 2)
