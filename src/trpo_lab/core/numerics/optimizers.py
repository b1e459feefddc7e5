"""First-order steps, for ascent. State lives in the caller's dictionary, with a leading run axis."""

import torch
from torch import Tensor

from trpo_lab.core.kernels import choose, norm

_MEAN_DECAY, _SQUARE_DECAY, _EPSILON = 0.9, 0.999, 1e-8


def sgd(state: dict[str, Tensor], gradient: Tensor, lr: Tensor) -> Tensor:
    return lr[:, None] * gradient


def adam(state: dict[str, Tensor], gradient: Tensor, lr: Tensor) -> Tensor:
    """Kingma and Ba 2015. The state's tensors are replaced, never changed, so that a step can be undone."""
    if not state:
        state.update(_fresh(gradient))
    state["mean"] = mean = state["mean"].lerp(gradient, 1 - _MEAN_DECAY)
    state["square"] = square = state["square"].lerp(gradient * gradient, 1 - _SQUARE_DECAY)
    state["mean_bias"] = state["mean_bias"] * _MEAN_DECAY
    state["square_bias"] = state["square_bias"] * _SQUARE_DECAY
    deviation = (square / (1 - state["square_bias"])[:, None]).sqrt_().add_(_EPSILON)
    return (mean / deviation).mul_((lr / (1 - state["mean_bias"]))[:, None])


def limit_norm(gradient: Tensor, most: Tensor | None) -> Tensor:
    return gradient if most is None else gradient * (most / norm(gradient)).clamp(max=1)[:, None]


def keep_only(kept: Tensor, state: dict[str, Tensor], before: dict[str, Tensor]) -> None:
    """Put `state` back to `before` in every run but those `kept` [run]."""
    if not state:
        return
    before = before or _fresh(state["mean"])
    for name, value in state.items():
        state[name] = choose(kept, value, before[name])


def _fresh(like: Tensor) -> dict[str, Tensor]:
    zeros, ones = torch.zeros_like(like), torch.ones_like(like[:, 0])
    return {"mean": zeros, "square": zeros, "mean_bias": ones, "square_bias": ones}


OPTIMIZERS = {"sgd": sgd, "adam": adam}
