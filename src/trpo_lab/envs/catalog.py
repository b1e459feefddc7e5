"""Says what an environment is, or why it cannot be used, without importing torch."""

import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np

from trpo_lab.envs.interface import EnvShape
from trpo_lab.envs.lookup import find_spec, keyword_names, load_creator, newer_version, one_line
from trpo_lab.envs.programs.registry import TIME_LIMIT, find_program
from trpo_lab.envs.spaces import Codec
from trpo_lab.envs.values import check_values
from trpo_lab.errors import UserError, nearest

ENGINES = ("mujoco", "Box2D")
TRIAL_STEPS = 10


@dataclass(frozen=True)
class EnvInfo:
    shape: EnvShape
    modules: tuple[str, ...]
    """The modules that define the environment, apart from this package's and Gymnasium's."""
    tensor: bool
    """Whether a tensor program runs it."""


def describe(env_id: str, kwargs: Mapping[str, Any]) -> EnvInfo:
    """Build the environment and try a few steps, so that bad input is refused before any training."""
    with make_gymnasium(env_id, kwargs) as env, make_gymnasium(env_id, kwargs) as twin:
        try:
            codec = Codec(env.observation_space, env.action_space)
            with warnings.catch_warnings(action="ignore"):
                # In turn, as in training, so that two which share a global generator disagree.
                pairs = zip(_trial(env, codec), _trial(twin, codec), strict=False)
                repeats = all(np.array_equal(*pair, equal_nan=True) for pair in pairs)
        except UserError as error:
            raise UserError(f"{env_id}: {error}") from error
        except Exception as error:
            raise UserError(f"{_named(env_id, kwargs)} fails when tried. {one_line(error)}") from error
    if not repeats and not find_spec(env_id).nondeterministic:
        raise UserError(
            f"{_named(env_id, kwargs)} gives different episodes for one seed, so runs would not repeat.\n"
            "Draw from `self.np_random`, seeded in `reset`, or register it with `nondeterministic=True`."
        )
    program = find_program(env_id, kwargs)
    return EnvInfo(codec.shape(max_steps(env)), _modules(env_id, env), bool(program and program.on_device))


def make_gymnasium(env_id: str, kwargs: Mapping[str, Any], render_mode: str | None = None) -> gymnasium.Env:
    """Gymnasium's own environment, with its time limit."""
    kwargs = {**kwargs, "render_mode": render_mode} if render_mode else kwargs
    with warnings.catch_warnings(action="ignore"):
        spec = find_spec(env_id)
        creator = load_creator(spec)
        check_values(spec.id, {**spec.kwargs, **kwargs})
        if sys.modules.get("mujoco"):
            from trpo_lab.envs.mujoco_setup import configure

            configure()
        try:
            return gymnasium.make(spec, **{"disable_env_checker": True, **kwargs})
        except Exception as error:
            raise UserError(_why_not_built(env_id, kwargs, creator, error)) from error


def max_steps(env: gymnasium.Env) -> int | None:
    return env.spec.max_episode_steps if env.spec else None


def seeded_reset(env: gymnasium.Env, key: int) -> Any:
    """Seed an environment and return its first observation."""
    # Some environments draw by sampling their own spaces, which `reset` does not seed.
    action_seed, observation_seed = np.random.SeedSequence(key, spawn_key=(0,)).generate_state(2).tolist()
    env.unwrapped.action_space.seed(action_seed)
    env.unwrapped.observation_space.seed(observation_seed)
    return env.reset(seed=key)[0]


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
    return f"{_named(env_id, kwargs)} cannot be built. {advice or one_line(error)}"


def _named(env_id: str, kwargs: Mapping[str, Any]) -> str:
    settings = ", ".join(f"{name}={value!r}" for name, value in kwargs.items())
    return f"{env_id} with {settings}" if settings else env_id


def _trial(env: gymnasium.Env, codec: Codec) -> Iterator[np.ndarray]:
    """The observations and rewards of a few seeded steps."""
    shape = codec.shape(None)
    action = np.zeros(shape.action_size, dtype=np.int64 if shape.choices else np.float32)
    yield codec.observation(seeded_reset(env, 0)).copy()
    for _ in range(TRIAL_STEPS):
        observation, reward, terminated, truncated, _ = env.step(codec.action(action))
        yield np.append(codec.observation(observation), float(reward))
        if terminated or truncated:
            yield codec.observation(env.reset()[0]).copy()


def _modules(env_id: str, env: gymnasium.Env) -> tuple[str, ...]:
    entry_point = find_spec(env_id).entry_point
    names = {
        env_id.rpartition(":")[0],
        entry_point.partition(":")[0] if isinstance(entry_point, str) else entry_point.__module__,
        *(cls.__module__ for layer in _layers(env) for cls in type(layer).__mro__),
    } & sys.modules.keys()
    engines = {
        engine
        for engine in ENGINES
        if engine in sys.modules
        and any(vars(sys.modules[name]).get(engine) is sys.modules[engine] for name in names)
    }
    covered = {"trpo_lab", "gymnasium", *sys.stdlib_module_names}
    return tuple(sorted(engines | {name for name in names if name.partition(".")[0] not in covered}))


def _layers(env: gymnasium.Env) -> Iterator[gymnasium.Env]:
    """The environment and its wrappers."""
    yield env
    if isinstance(env, gymnasium.Wrapper):
        yield from _layers(env.env)
