"""Tries an environment before any training: what it is, how it behaves, or why it cannot be used."""

import difflib
import hashlib
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np

from trpo_lab.envs.catalog import make_gymnasium, max_steps, named, seeded_reset
from trpo_lab.envs.global_random import GlobalRandom
from trpo_lab.envs.instance import Instance, action_mask
from trpo_lab.envs.interface import EnvShape
from trpo_lab.envs.lookup import find_spec, one_line
from trpo_lab.envs.programs.registry import INFO, is_small_task
from trpo_lab.envs.spaces import Codec
from trpo_lab.errors import UserError

TRIAL_STEPS = 24
FIRST_STEPS, COMPILED_MODEL = "the environment's first steps", "the compiled MuJoCo model"


@dataclass(frozen=True)
class EnvInfo:
    shape: EnvShape
    tensor: bool
    """Whether it is one of the small built-in tasks."""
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
    for key in set(kwargs.get(INFO, ())) - first.info_keys:
        # Any other may be one that only comes later in an episode.
        if like := difflib.get_close_matches(key, first.info_keys - set(kwargs[INFO]), n=1, cutoff=0.85):
            raise UserError(f"{env_id} puts no '{key}' in its info. Did you mean '{like[0]}'?")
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
    return EnvInfo(shape, is_small_task(env_id, kwargs), first.codec.needs_scaling, behaviour)


class _Trial:
    def __init__(self, env_id: str, kwargs: Mapping[str, Any]) -> None:
        self._random = GlobalRandom(0)
        find_spec(env_id)  # its module may import torch, whose generator is then seeded too
        with self._random:
            self.env = make_gymnasium(env_id, kwargs)
        self.close, self.info_keys = self.env.close, set[str]()
        spaces = self.env.observation_space, self.env.action_space
        try:
            is_discrete = Codec(*spaces).shape(None).choices is not None
        except UserError as error:
            raise UserError(f"{env_id}: {error}") from error
        with self._random, warnings.catch_warnings(action="ignore"):
            masked = is_discrete and action_mask(self.env, seeded_reset(self.env, 0)[1]) is not None
        self.codec = Codec(*spaces, scale_actions=True, masked=masked)

    def steps(self) -> Iterator[np.ndarray]:
        """The observations, rewards and endings of a few fixed steps."""
        instance, shape, rng = (
            Instance(self.env, self.codec),
            self.codec.shape(None),
            np.random.default_rng(0),
        )
        with self._random:
            features = instance.reset(0)
        for _ in range(TRIAL_STEPS):
            with self._random:
                reached, reward, terminated, truncated, info = instance.step(
                    _any_action(shape, features, rng)
                )
                seen = np.concatenate([features, reached, [reward, terminated, truncated]])
                features = instance.reset() if terminated or truncated else reached
            self.info_keys.update(map(str, info))
            yield seen


def _any_action(shape: EnvShape, features: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if shape.choices is None:
        return rng.uniform(-1, 1, shape.action_size)
    liking = rng.random(shape.outputs) + (features[shape.inputs :] if shape.masked else 0)
    return np.array([head.argmax() for head in np.split(liking, np.cumsum(shape.choices)[:-1])])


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
