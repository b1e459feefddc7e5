"""A run's settings as a flat record, under the keys that users type: what is stored, hashed and shown."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

type Value = bool | int | float | str | Sequence[Value] | Mapping[str, Value] | None
type Parameters = Mapping[str, Value]

_KWARGS = "env.kwargs."
TASK_KEYS = ("env.kwargs", "env.wrappers")
"""Settings that begin so make another task of the same id."""


def flatten(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """An environment's kwarg stays whole: its own keys may be numbers, or hold dots."""
    for name, value in tree.items():
        if isinstance(value, dict) and not f"{prefix}{name}".startswith(_KWARGS):
            yield from flatten(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", list(value) if isinstance(value, tuple) else value


def nest(parameters: Parameters) -> dict[str, Any]:
    tree: dict[str, Any] = {"env": {"id": parameters["env"], "kwargs": {}}}
    for key, value in parameters.items():
        section, _, name = key.partition(".")
        if key.startswith(_KWARGS):
            tree["env"]["kwargs"][key.removeprefix(_KWARGS)] = value
        elif not name:
            tree.setdefault(key, value)
        elif isinstance(tree.setdefault(section, {}), dict):
            tree[section][name] = value
    return tree
