"""The few operations whose plain torch form would be slow, or would tie a run's bits to its neighbours."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor

# A block's activations should stay in cache, yet be large enough to hide Python's overhead.
_FLOATS_IN_A_BLOCK = 2**19

# With AVX2 alone, NumPy's tanh takes twice as long as 2σ(2x) − 1, which is within 3e-7 of it.
_SIGMOID_IS_FASTER = torch.backends.cpu.get_cpu_capability() == "AVX2"
_FEWEST_FOR_SIGMOID = 1024
_TORCH_STRIDE = 32
"""Any remainder goes through scalar code, which would give the last run other bits."""
_MINUS_ONE = torch.tensor(-1.0, device="cpu")


def matmul(left: Tensor, right: Tensor) -> Tensor:
    """[run, m, k] × [run, k, n] -> [run, m, n]

    NumPy makes one BLAS call for each run. `torch.bmm` on a CPU picks its kernel by the number of runs and
    by each one's alignment in memory, and so changes a run's bits with its place in the population.
    """
    if left.shape[-1] == 1:
        return left * right  # NumPy does not hand an outer product to BLAS
    if not left.is_cpu:
        return torch.bmm(left, right)
    return torch.from_numpy(np.matmul(left.numpy(), right.numpy()))


def biased_tanh_(values: Tensor, bias: Tensor) -> Tensor:
    """tanh(values + bias), in place: [run, sample, width]. Torch's own is the slowest on a CPU."""
    if not values.is_cpu:
        return values.add_(bias).tanh_()
    # One run's size decides, never the population's: the two ways differ in the last bits.
    floats = values.shape[1] * values.shape[2]
    if _SIGMOID_IS_FASTER and floats >= _FEWEST_FOR_SIGMOID and floats % _TORCH_STRIDE == 0:
        sigmoid = torch.add(bias + bias, values, alpha=2, out=values).sigmoid_()
        return torch.add(_MINUS_ONE, sigmoid, alpha=2, out=values)
    array = values.add_(bias).numpy()
    np.tanh(array, out=array)
    return values


def biased_elu_(values: Tensor, bias: Tensor) -> Tensor:
    """Torch's own `elu` gives an element other bits at a vector's end."""
    values += bias
    return values.copy_(torch.where(values > 0, values, values.clamp(max=0).exp_().sub_(1)))


def through_tanh_(change: Tensor, activation: Tensor) -> Tensor:
    """change · (1 − activation²), in place and in one pass over memory."""
    torch.ops.aten.tanh_backward.grad_input(change, activation, grad_input=change)
    return change


def slices(tensor: Tensor) -> Iterable[Any]:
    """Views along the first axis, for arithmetic in a Python loop. NumPy's cost less to make and to use."""
    return tensor.numpy() if tensor.is_cpu else tensor.unbind()


def dot(left: Tensor, right: Tensor) -> Tensor:
    """[run, n] · [run, n] -> [run]"""
    return (left * right).sum(-1)


def long_dot(left: Tensor, right: Tensor) -> Tensor:
    """`dot` for large tensors, where not storing the products pays."""
    return torch.from_numpy(np.vecdot(left.numpy(), right.numpy())) if left.is_cpu else dot(left, right)


def norm(vector: Tensor) -> Tensor:
    """[run, n] -> [run]"""
    return dot(vector, vector).sqrt()


def choose(condition: Tensor, chosen: Tensor, other: Tensor) -> Tensor:
    """Whole rows of `chosen` where `condition` [run] holds, else of `other`."""
    return torch.where(condition.view(-1, *[1] * (chosen.ndim - 1)), chosen, other)


def blocks(runs: int, floats_per_run: int, device: torch.device) -> list[slice]:
    """The run axis in nearly equal pieces that fit a CPU's cache."""
    largest = max(1, _FLOATS_IN_A_BLOCK // floats_per_run) if device.type == "cpu" else runs
    count = -(-runs // largest)
    return [slice(runs * index // count, runs * (index + 1) // count) for index in range(count)]


def shuffle(features: Tensor, order: Tensor) -> Tensor:
    """The samples `order` [run, n] of `features` [run, sample, feature]; copying rows beats a gather."""
    runs, samples, width = features.shape
    flat = order + samples * torch.arange(runs)[:, None]
    return features.reshape(-1, width).index_select(0, flat.flatten()).view(runs, -1, width)
