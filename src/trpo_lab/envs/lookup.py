"""Finds an id in Gymnasium's registry and loads its code, or says why that cannot be done."""

import importlib
import inspect
import sys
import warnings
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, find_highest_version, get_env_id, load_env_creator

from trpo_lab.envs.programs.classic import Point
from trpo_lab.errors import UserError, nearest

EXTRAS = {"gymnasium.envs.mujoco": "mujoco", "gymnasium.envs.box2d": "box2d"}
_BEFORE_EXTRA = {"box2d": "pip install swig setuptools && pip install --no-build-isolation box2d-py && "}
_registered_by: dict[str, dict[str, EnvSpec]] = defaultdict(dict)
"""Two modules may register one id, and Gymnasium keeps only the later."""

if "Point-v0" not in gymnasium.registry:
    gymnasium.register("Point-v0", "trpo_lab.envs.point_env:PointEnv", max_episode_steps=Point.max_steps)


def one_line(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())}".removesuffix(": ")


def find_spec(env_id: str) -> EnvSpec:
    """The registry's entry for `Id` or `module:Id`. The version must be given: results depend on it."""
    module, colon, name = env_id.rpartition(":")
    if module:
        _import_own(module, env_id)
        if name in _registered_by[module]:
            return _registered_by[module][name]
    if name in gymnasium.registry:
        return gymnasium.registry[name]
    family = name.rsplit("-v", 1)[0].lower()
    versions = [spec for key, spec in gymnasium.registry.items() if key.rsplit("-v", 1)[0].lower() == family]
    # Of each environment only the latest version is offered, as older ones may no longer run.
    ordered = sorted(versions or gymnasium.registry.values(), key=lambda spec: spec.version or 0)
    latest = {(spec.namespace, spec.name): module + colon + spec.id for spec in ordered}
    raise UserError(f"Unknown environment '{env_id}'. {nearest(env_id, latest.values())}")


def newer_version(spec: EnvSpec) -> str:
    """A sentence that offers the environment's latest version; empty if this is it."""
    latest = find_highest_version(spec.namespace, spec.name)
    if latest is None or latest == spec.version:
        return ""
    return f"This version does not run here. Did you mean '{get_env_id(spec.namespace, spec.name, latest)}'?"


def load_creator(spec: EnvSpec) -> Callable[..., Any]:
    """The class or function that builds the environment."""
    if callable(spec.entry_point):
        return spec.entry_point
    try:
        return load_env_creator(str(spec.entry_point))
    except Exception as error:
        extra = EXTRAS.get(str(spec.entry_point).partition(":")[0].rpartition(".")[0])
        if extra and isinstance(error, ImportError | gymnasium.error.DependencyNotInstalled):
            install = f'{_BEFORE_EXTRA.get(extra, "")}pip install ".[{extra}]"'
            raise UserError(f"{spec.id} needs the {extra} extra: {install}") from error
        raise UserError(f"{spec.id} cannot be loaded. {one_line(error)}") from error


def keyword_names(creator: Callable[..., Any]) -> set[str]:
    """The kwargs that `creator` names, following `**kwargs` up its base classes."""
    functions = [creator]
    if inspect.isclass(creator):
        functions = [vars(cls)["__init__"] for cls in creator.__mro__ if "__init__" in vars(cls)]
    names: set[str] = set()
    for function in functions:
        parameters = inspect.signature(function).parameters.values()
        names |= {p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
        if all(p.kind is not p.VAR_KEYWORD for p in parameters):
            break
    return names - {"self"}


def _import_own(module: str, env_id: str) -> None:
    # An installed command does not have the working directory on its path. Last, so that it hides nothing.
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    before = dict(gymnasium.registry)
    try:
        with warnings.catch_warnings(action="ignore"):
            importlib.import_module(module)
    except Exception as error:
        raise UserError(
            f"Cannot import '{module}' for the environment '{env_id}'. {one_line(error)}"
        ) from error
    _registered_by[module] |= {
        name: spec for name, spec in gymnasium.registry.items() if spec is not before.get(name)
    }
