"""Builds, seeds and steps Gymnasium's own environments, without importing torch."""

import copy
import functools
import pkgutil
import sys
import warnings
from collections.abc import Callable, Mapping
from typing import Any
from weakref import WeakValueDictionary

import gymnasium
import numpy as np

from trpo_lab.envs.lookup import find_spec, keyword_names, load_creator, newer_version, one_line
from trpo_lab.envs.programs.registry import INFO, TIME_LIMIT, WRAPPERS
from trpo_lab.envs.values import check_values
from trpo_lab.errors import UserError, nearest

_SEEDS = 2**32
"""`numpy.random.RandomState`, and many a simulator, takes no larger seed."""
_spaces_in_use = WeakValueDictionary[int, gymnasium.Space[Any]]()


def make_gymnasium(env_id: str, kwargs: Mapping[str, Any], render_mode: str | None = None) -> gymnasium.Env:
    """Gymnasium's own environment, with its time limit."""
    wrappers = kwargs.get(WRAPPERS, ())
    kwargs = {name: value for name, value in kwargs.items() if name not in (WRAPPERS, INFO)}
    kwargs |= {"render_mode": render_mode} if render_mode else {}
    with warnings.catch_warnings(action="ignore"):
        spec = find_spec(env_id)
        creator = load_creator(spec)
        check_values(spec.id, {**spec.kwargs, **kwargs})
        if sys.modules.get("mujoco"):
            from trpo_lab.envs.mujoco_setup import configure

            configure()
        try:
            env = gymnasium.make(spec, **{"disable_env_checker": True, **kwargs})
        except Exception as error:
            raise UserError(_why_not_built(env_id, kwargs, creator, error)) from error
    _give_own_spaces(env.unwrapped)
    return functools.reduce(_wrap, wrappers, env)


def _wrap(env: gymnasium.Env[Any, Any], wrapper: str | Mapping[str, Any]) -> gymnasium.Env[Any, Any]:
    """`module:Class`, or a mapping with that as its `target` and the wrapper's kwargs."""
    options = {"target": wrapper} if isinstance(wrapper, str) else dict(wrapper)
    if not isinstance(target := options.pop("target", None), str):
        raise UserError(
            f"An entry of env.wrappers needs `target: module:Class`, and {dict(options)} has none."
        )
    try:
        wrapped = pkgutil.resolve_name(target)(env, **options)
    except Exception as error:
        raise UserError(f"The wrapper {target} cannot be applied. {one_line(error)}") from error
    if not isinstance(wrapped, gymnasium.Env):
        raise UserError(f"The wrapper {target} gave a {type(wrapped).__name__}, and no environment.")
    return wrapped


def max_steps(env: gymnasium.Env) -> int | None:
    return env.spec.max_episode_steps if env.spec else None


def seeded_reset(env: gymnasium.Env, key: int) -> tuple[Any, dict[str, Any]]:
    """Seed an environment and return its first observation and info."""
    # Some environments draw by sampling their own spaces, which `reset` does not seed.
    action_seed, observation_seed = np.random.SeedSequence(key, spawn_key=(0,)).generate_state(2).tolist()
    env.unwrapped.action_space.seed(action_seed)
    env.unwrapped.observation_space.seed(observation_seed)
    return env.reset(seed=key % _SEEDS)


def take_step(env: gymnasium.Env, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
    """As `env.step`, in plain types. A reward is often an array of one number."""
    observation, reward, terminated, truncated, info = env.step(action)
    if not isinstance(reward, float | int):
        values = np.asarray(reward)
        if values.size != 1:
            raise ValueError(f"A reward must be one number, and this has the shape {values.shape}.")
        reward = values.item()
    return observation, float(reward), bool(terminated), bool(truncated), info


def _why_not_built(
    env_id: str, kwargs: Mapping[str, Any], creator: Callable[..., Any], error: Exception
) -> str:
    # Gymnasium wraps a constructor's TypeError in one that repeats every kwarg.
    if isinstance(error.__cause__, TypeError):
        error, known = error.__cause__, keyword_names(creator) | {TIME_LIMIT}
        for name in sorted(kwargs.keys() - known):
            if f"'{name}'" in str(error) or "takes no arguments" in str(error):
                return f"{env_id} has no kwarg '{name}'. {nearest(name, sorted(known))}"
    advice = newer_version(find_spec(env_id)) if isinstance(error, ImportError) else ""
    return f"{named(env_id, kwargs)} cannot be built. {advice or one_line(error)}"


def named(env_id: str, kwargs: Mapping[str, Any]) -> str:
    settings = ", ".join(f"{name}={value!r}" for name, value in kwargs.items())
    return f"{env_id} with {settings}" if settings else env_id


def _give_own_spaces(env: gymnasium.Env) -> None:
    """A space holds a generator, which copies would share if it is defined on the class or in a module."""
    for name in ("action_space", "observation_space"):
        space = getattr(env, name, None)
        if isinstance(space, gymnasium.Space) and not isinstance(getattr(type(env), name, None), property):
            if _spaces_in_use.get(id(space)) is space:
                setattr(env, name, space := copy.deepcopy(space))
            _spaces_in_use[id(space)] = space
