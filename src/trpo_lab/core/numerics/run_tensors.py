"""Nested dictionaries of tensors with a leading run axis, and taking runs out of them or joining them."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

type Tensors = dict[str, Any]


def select(state: Tensors, rows: slice | Tensor) -> Tensors:
    """Those rows of every tensor. Anything else is shared by all runs, and passes through."""
    return {name: _rows_of(value, rows) for name, value in state.items()}


def concatenate(states: Iterable[Tensors]) -> Tensors:
    listed = list(states)
    return {
        name: (concatenate if isinstance(value, dict) else torch.cat)([state[name] for state in listed])
        for name, value in listed[0].items()
    }


def flatten(state: Tensors) -> dict[str, Tensor]:
    flat = {}
    for name, value in state.items():
        if isinstance(value, dict):
            flat.update({f"{name}/{inner}": tensor for inner, tensor in flatten(value).items()})
        else:
            flat[name] = value
    return flat


def nest(flat: dict[str, Tensor]) -> Tensors:
    state: Tensors = {}
    for path, tensor in flat.items():
        *parents, name = path.split("/")
        node = state
        for parent in parents:
            node = node.setdefault(parent, {})
        node[name] = tensor
    return state


def _rows_of(value: Any, rows: slice | Tensor) -> Any:
    if isinstance(value, dict):
        return select(value, rows)
    return value[rows] if isinstance(value, Tensor) else value
