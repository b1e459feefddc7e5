"""First-order steps, for ascent. State lives in the caller's dictionary, with a leading run axis."""

import torch
from torch import Tensor

from trpo_lab.compiled.formulas import adam_corrections, adam_step
from trpo_lab.compiled.library import library, shaped
from trpo_lab.core.kernels import choose, has_kernel, norm, sqrt


def sgd(state: dict[str, Tensor], gradient: Tensor, lr: Tensor) -> Tensor:
    return lr[:, None] * gradient


def adam(state: dict[str, Tensor], gradient: Tensor, lr: Tensor) -> Tensor:
    """Kingma and Ba 2015. The state's tensors are replaced, never changed, so that a step can be undone."""
    if not state:
        state.update(_fresh(gradient))
    step: Tensor
    moments, biases = (state["mean"], state["square"]), (state["mean_bias"], state["square_bias"])
    if has_kernel(gradient) and gradient.dtype == torch.float32:
        runs, size = gradient.shape
        out: Tensor = gradient.new_empty(3, runs, size)
        new_biases = gradient.new_empty(2, runs)
        given = *(shaped(each, runs, size) for each in moments), *(shaped(each, runs) for each in biases)
        library().adam(*given, gradient.contiguous(), shaped(lr.float(), runs), out, new_biases, runs, size)
        state["mean"], state["square"], step = out.unbind()
        state["mean_bias"], state["square_bias"] = new_biases.unbind()
    else:
        state["mean_bias"], state["square_bias"], *factors = adam_corrections(*biases, lr)
        rate, unbias = (each[:, None] for each in factors)
        state["mean"], state["square"], step = adam_step(*moments, gradient, rate, unbias, sqrt)
    return step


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
