"""How a kernel is declared. It takes numbers, and pointers to contiguous tensors; it allocates nothing."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numba import njit

type Floats = Any
type Doubles = Any
type Reals = Any
"""Floats or doubles, the same for all of a kernel's: it is compiled for both."""
type Integers = Any
type Words = Any
"""int64 in a tensor, and unsigned here."""
type Flags = Any

# Numba compiles a routine again for each literal that it is given, and these are not literals.
ONE: Any = np.int64(1)
YES: Any = np.True_
NO: Any = np.False_

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}

KERNELS: list[Callable[..., None]] = []


def kernel(function: Callable[..., None]) -> Callable[..., None]:
    """Called from Python, as `library().NAME`. Its annotations are its signature."""
    KERNELS.append(function)
    return function


def routine[F: Callable[..., Any]](function: F) -> F:
    """Called from kernels."""
    return cast(F, njit(**_OPTIONS)(function))


def inlined[F: Callable[..., Any]](function: F) -> F:
    """A routine that must not be a call: it is in a loop that is to be vectorised, or it passes vectors."""
    return cast(F, njit(**_OPTIONS, forceinline=True)(function))
