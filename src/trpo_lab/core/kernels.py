"""The operations whose plain torch form would tie a run's bits to its processor or to its neighbours.

Torch may add, subtract, multiply, divide, compare and copy. On a CPU all else goes through these. On a GPU,
under autograd, or for integers, they are torch's own.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import pad

from trpo_lab.compiled.layout import padded
from trpo_lab.compiled.library import HOST, library, shaped

# A block's activations should stay in cache, yet be large enough to hide Python's overhead.
_FLOATS_IN_A_BLOCK = 2**20
_REALS = (torch.float32, torch.float64)


def has_kernel(tensor: Tensor) -> bool:
    return tensor.is_cpu and not tensor.requires_grad and tensor.dtype in _REALS


def _elementary(name: str) -> Callable[[Tensor], Tensor]:
    def apply(values: Tensor) -> Tensor:
        if not has_kernel(values):
            return getattr(torch, name)(values)  # type: ignore[no-any-return]
        values = values.contiguous()
        results = torch.empty_like(values)
        getattr(library(), name)(values, results, values.numel())
        return results

    return apply


exp, expm1, log, cos, sqrt, tanh = map(_elementary, ["exp", "expm1", "log", "cos", "sqrt", "tanh"])


def of_number(function: Callable[[Tensor], Tensor], value: float) -> float:
    """In place of `math`'s, which is the C library's."""
    return function(torch.tensor(value, dtype=torch.float64, device=HOST)).item()


def total(values: Tensor, axis: int = -1, keepdim: bool = False) -> Tensor:
    """The sum along one axis."""
    if not has_kernel(values):
        return values.sum(axis, keepdim)
    axis %= values.ndim
    before, count, after = values.shape[:axis], values.shape[axis], values.shape[axis + 1 :]
    results = values.new_empty((*before, 1, *after) if keepdim else (*before, *after))
    if results.numel():
        library().totals(
            values.contiguous(), results, math.prod(before), count, math.prod(after) * bool(after)
        )
    return results


def dot(left: Tensor, right: Tensor) -> Tensor:
    """[..., n] · [..., n] -> [...]"""
    if not (
        has_kernel(left) and has_kernel(right) and (left.shape, left.dtype) == (right.shape, right.dtype)
    ):
        return total(left * right)
    results = left.new_empty(left.shape[:-1])
    library().dots(left.contiguous(), right.contiguous(), results, results.numel(), left.shape[-1])
    return results


def norm(vector: Tensor) -> Tensor:
    """[run, n] -> [run]"""
    return sqrt(dot(vector, vector))


def matmul(left: Tensor, right: Tensor) -> Tensor:
    """[run, m, k] × [run, k, n] -> [run, m, n]"""
    if not (has_kernel(left) and has_kernel(right)) or min(left.ndim, right.ndim) < 2:
        return left @ right
    (rows, inner), columns, runs = left.shape[-2:], right.shape[-1], left.shape[:-2]
    if (runs, left.dtype) != (right.shape[:-2], right.dtype):
        runs, dtype = torch.broadcast_shapes(runs, right.shape[:-2]), torch.result_type(left, right)
        left, right = (each.to(dtype).expand(*runs, -1, -1) for each in (left, right))
    width = padded(columns)
    right = shaped(right if width == columns else pad(right, (0, width - columns)), *runs, inner, width)
    results, is_transposed = right.new_empty((*runs, rows, width)), left.mT.is_contiguous()
    left = left.mT if is_transposed else left.contiguous()
    library().products(left, right, results, math.prod(runs), rows, inner, width, is_transposed)
    return results if width == columns else results[..., :columns].contiguous()


def inverse(matrices: Tensor) -> Tensor:
    """float64 [run, n, n], each with a dominant diagonal."""
    results = matrices.to(HOST, copy=True).contiguous()
    library().invert(results, *results.shape[:2])
    return results.to(matrices.device)


def scan(values: Tensor, decay: Tensor, before: Tensor | None = None, backwards: bool = False) -> Tensor:
    """yₜ = valuesₜ + decayₜ · yₜ₋₁ along the last axis, from y₋₁ = before.

    It is always on the CPU, since a GPU's `cumsum` does not repeat.
    """
    given, decay = (
        each.to(HOST, torch.float64).expand(values.shape).contiguous() for each in (values, decay)
    )
    first, results = given.new_zeros(values.shape[:-1]), torch.empty_like(given)
    if before is not None:
        first.copy_(before.to(HOST))
    library().scan(given, decay, first, results, first.numel(), values.shape[-1], backwards)
    return results.to(values.device, values.dtype)


def choose(condition: Tensor, chosen: Tensor, other: Tensor) -> Tensor:
    """Whole rows of `chosen` where `condition` [run] holds, else of `other`."""
    return torch.where(condition.view(-1, *[1] * (chosen.ndim - 1)), chosen, other)


def blocks(runs: int, floats_per_run: int, device: torch.device) -> list[slice]:
    """The run axis in nearly equal pieces that fit a CPU's cache."""
    largest = max(1, _FLOATS_IN_A_BLOCK // floats_per_run) if device.type == "cpu" else runs
    count = -(-runs // largest)
    return [slice(runs * index // count, runs * (index + 1) // count) for index in range(count)]


def shuffle(values: Tensor, order: Tensor, axis: int = 1) -> Tensor:
    """Each run's samples, which lie along `axis`, in its own `order` [run, sample]."""
    before, samples, after = values.shape[1:axis], values.shape[axis], values.shape[axis + 1 :]
    if not values.is_cpu:
        places = order.view(-1, *[1] * len(before), samples, *[1] * len(after))
        return values.gather(axis, places.expand_as(values))
    given = values.contiguous().view(values.dtype if values.is_floating_point() else torch.float64)
    results, order = torch.empty_like(given), shaped(order, len(values), samples)
    library().take(given, order, results, len(values), math.prod(before), samples, math.prod(after))
    return results.view(values.dtype)
