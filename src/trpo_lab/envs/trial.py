"""Tries an environment before any training: what it is, how it behaves, or why it cannot be used."""

import hashlib
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np

from trpo_lab.envs.catalog import make_gymnasium, max_steps, named, seeded_reset, take_step
from trpo_lab.envs.global_random import GlobalRandom
from trpo_lab.envs.interface import EnvShape
from trpo_lab.envs.lookup import find_spec, one_line
from trpo_lab.envs.programs.registry import find_program
from trpo_lab.envs.spaces import Codec
from trpo_lab.errors import UserError

TRIAL_STEPS = 24
FIRST_STEPS, COMPILED_MODEL = "the environment's first steps", "the compiled MuJoCo model"


@dataclass(frozen=True)
class EnvInfo:
    shape: EnvShape
    tensor: bool
    """Whether a tensor program runs it."""
    needs_scaling: bool
    """Whether its actions are a box that scaling to [-1, 1] changes."""
    behaviour: dict[str, str]
    """Hashes that show a change in what compiled code has read."""


def describe(env_id: str, kwargs: Mapping[str, Any]) -> EnvInfo:
    """Build the environment and try a few steps, so that bad input is refused before any training."""
    try:
        with closing(_Trial(env_id, kwargs)) as first, closing(_Trial(env_id, kwargs)) as twin:
            behaviour = _compiled_models(first.env)
            with warnings.catch_warnings(action="ignore"):
                # In turn, as in training, so that two which share any state disagree.
                pairs = list(zip(first.steps(), twin.steps(), strict=False))
    except UserError:
        raise
    except Exception as error:
        raise UserError(f"{named(env_id, kwargs)} fails when tried. {one_line(error)}") from error
    shape = first.codec.shape(max_steps(first.env))
    if not find_spec(env_id).nondeterministic:
        if not all(np.array_equal(*pair, equal_nan=True) for pair in pairs):
            raise UserError(
                f"{named(env_id, kwargs)} gives different episodes for one seed, so runs would not repeat.\n"
                "Draw from `self.np_random`, seeded in `reset`, or register it with `nondeterministic=True`."
            )
        # In float32, since the last bits of a double differ between processors.
        trace = np.concatenate([values for values, _ in pairs]).astype(np.float32)
        behaviour[FIRST_STEPS] = _hash(repr(shape).encode() + trace.tobytes())
    program = find_program(env_id, kwargs)
    return EnvInfo(shape, bool(program and program.on_device), first.codec.needs_scaling, behaviour)


class _Trial:
    def __init__(self, env_id: str, kwargs: Mapping[str, Any]) -> None:
        self._random = GlobalRandom(0)
        find_spec(env_id)  # its module may import torch, whose generator is then seeded too
        with self._random:
            self.env = make_gymnasium(env_id, kwargs)
        self.close = self.env.close
        try:
            self.codec = Codec(self.env.observation_space, self.env.action_space, scale_actions=True)
        except UserError as error:
            raise UserError(f"{env_id}: {error}") from error

    def steps(self) -> Iterator[np.ndarray]:
        """The observations, rewards and endings of a few fixed steps."""
        env, codec = self.env, self.codec
        shape, rng = codec.shape(None), np.random.default_rng(0)
        with self._random:
            seen = [codec.observation(seeded_reset(env, 0))]
        for _ in range(TRIAL_STEPS):
            action = rng.integers(shape.choices) if shape.choices else rng.uniform(-1, 1, shape.action_size)
            with self._random:
                observation, reward, terminated, truncated = take_step(env, codec.action(action))
                seen.append(np.append(codec.observation(observation), [reward, terminated, truncated]))
                if terminated or truncated:
                    seen.append(codec.observation(env.reset()[0]))
            yield np.concatenate(seen)
            seen = []


def _compiled_models(env: gymnasium.Env) -> dict[str, str]:
    mujoco = sys.modules.get("mujoco")
    models = [each for each in vars(env.unwrapped).values() if mujoco and isinstance(each, mujoco.MjModel)]
    # Its arrays and options, and not a saved file, which also holds the paths that it was read from.
    fields = [
        np.asarray(value).tobytes()
        for model in models
        for owner in (model, model.opt)
        for name in dir(owner)
        if "path" not in name and name not in ("nbuffer", "signature")
        if isinstance(value := getattr(owner, name), np.ndarray | int | float)
    ]
    return {COMPILED_MODEL: _hash(b"".join(fields))} if models else {}


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]
