"""Loads the compiled kernels, and calls them on tensors' own memory."""

import ctypes
import functools
from collections import defaultdict
from collections.abc import Callable
from types import SimpleNamespace

import torch
from llvmlite import binding
from torch import Tensor

from trpo_lab.compiled.cache import archive
from trpo_lab.compiled.target import target

HOST = torch.device("cpu")
_UNREAD = ctypes.create_string_buffer(64)

type _Variant = tuple[Callable[..., int], list[tuple[int, torch.dtype]]]
"""A function, and the place and dtype of each of its tensors."""


@functools.cache
def library() -> SimpleNamespace:
    """Each kernel of `compiled.source`, by its name. Sizes are the caller's to get right."""
    code, kernels = archive()
    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), target().machine())
    engine.add_object_file(binding.ObjectFileRef.from_data(code))
    engine.finalize_object()
    variants: dict[str, list[_Variant]] = defaultdict(list)
    for name, symbol, dtypes in kernels:
        kinds = [ctypes.c_void_p if each else ctypes.c_int64 for each in dtypes]
        signature = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, *kinds)
        tensors = [(place, getattr(torch, each)) for place, each in enumerate(dtypes) if each]
        variants[name].append((signature(engine.get_function_address(symbol)), tensors))
    calls = {name: functools.partial(_call, name, each) for name, each in variants.items()}
    return SimpleNamespace(_owner_of_the_code=engine, **calls)


def shaped(tensor: Tensor, *shape: int) -> Tensor:
    """Contiguous, and checked: a kernel would read past the end of a smaller one."""
    if tensor.shape != shape:
        raise ValueError(f"A tensor of the shape {shape} is needed here, not {tuple(tensor.shape)}.")
    return tensor.contiguous()


def _call(name: str, variants: list[_Variant], *arguments: Tensor | int) -> None:
    for function, tensors in variants:
        passed = list(arguments)
        for place, dtype in tensors:
            tensor: Tensor = arguments[place]  # type: ignore[assignment]
            if not (tensor.dtype is dtype and tensor.is_cpu and tensor.is_contiguous()):
                break
            passed[place] = tensor.data_ptr()
        else:
            # Numba's convention: places for a result and an exception come first, and 0 is success.
            if function(_UNREAD, _UNREAD, *passed):
                raise RuntimeError(f"The kernel {name} failed.")
            return
    raise TypeError(f"The kernel {name} takes contiguous tensors on the CPU, in the dtypes that it declares.")
