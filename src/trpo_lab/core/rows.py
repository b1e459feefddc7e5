"""State as nested dictionaries of tensors with a leading run axis, and moving its rows about."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

type State = dict[str, Any]


def select(state: State, rows: slice | Tensor) -> State:
    """Those rows of every tensor. Anything else is shared by all runs, and passes through."""
    return {name: _rows_of(value, rows) for name, value in state.items()}


def concatenate(states: Iterable[State]) -> State:
    listed = list(states)
    return {
        name: (concatenate if isinstance(value, dict) else torch.cat)([state[name] for state in listed])
        for name, value in listed[0].items()
    }


def flatten(state: State) -> dict[str, Tensor]:
    flat = {}
    for name, value in state.items():
        if isinstance(value, dict):
            flat.update({f"{name}/{inner}": tensor for inner, tensor in flatten(value).items()})
        else:
            flat[name] = value
    return flat


def nest(flat: dict[str, Tensor]) -> State:
    state: State = {}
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
