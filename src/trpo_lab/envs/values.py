"""Refuses the values of kwargs that Gymnasium would accept and that would then do harm."""

import math
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from trpo_lab.envs.programs.classic import LAKES
from trpo_lab.envs.programs.registry import NO_LIMIT, PROGRAMS, TIME_LIMIT
from trpo_lab.errors import UserError


def check_values(env_id: str, kwargs: Mapping[str, Any]) -> None:
    """`kwargs` include the defaults that the id is registered with."""
    limit = kwargs.get(TIME_LIMIT)
    if limit is not None and (type(limit) is not int or (limit < 1 and limit != NO_LIMIT)):
        raise UserError(f"{TIME_LIMIT} must be a positive integer, or {NO_LIMIT} for none, not {limit!r}.")
    if kwargs.get("render_mode") == "human":
        raise UserError("render_mode='human' would open a window for every copy. Use `trpo-lab evaluate`.")
    if env_id in PROGRAMS:
        for field in fields(PROGRAMS[env_id]):
            if field.name in kwargs:
                _check_type(field.name, kwargs[field.name], field.type)
    if env_id in ("FrozenLake-v1", "FrozenLake8x8-v1"):
        _check_lake(kwargs)


def _check_type(name: str, value: Any, kind: Any) -> None:
    # Any non-empty word would count as true, "no" included.
    if kind is bool and value not in (True, False):
        raise UserError(f"{name} must be true or false, not {value!r}.")
    if kind is float and not (isinstance(value, int | float) and math.isfinite(value)):
        raise UserError(f"{name} must be a finite number, not {value!r}.")


def _check_lake(kwargs: Mapping[str, Any]) -> None:
    # With no map at all, Gymnasium draws an unseeded one for each copy.
    if kwargs.get("desc") is None and kwargs["map_name"] not in tuple(LAKES):
        names = ", ".join(map(repr, LAKES))
        raise UserError(f"FrozenLake has no map_name {kwargs['map_name']!r}. Use {names}, or give `desc`.")
    rate = kwargs.get("success_rate", 1)
    if not (isinstance(rate, int | float) and 0 <= rate <= 1):
        raise UserError(f"success_rate must be a number from 0 to 1, not {rate!r}.")
