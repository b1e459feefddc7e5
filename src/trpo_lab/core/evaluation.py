"""Scoring policies on environments of their own, so that training never notices."""

from collections.abc import Sequence
from contextlib import closing

import numpy as np
import torch
from torch import Tensor

from trpo_lab.config.run import EPISODES_AT_ONCE
from trpo_lab.config.schema import Settings
from trpo_lab.core.kernels import total
from trpo_lab.core.models.policy import Policy
from trpo_lab.core.normalization import Scaler
from trpo_lab.core.rollout import means_of, play
from trpo_lab.core.streams import Purpose, Streams
from trpo_lab.envs.factory import make_env
from trpo_lab.envs.interface import BatchedEnv


def evaluate(
    settings: Settings, seeds: Sequence[int], policy: Policy, theta: Tensor, scaler: Scaler
) -> dict[str, Tensor]:
    """Each metric is [run]. Each copy plays exactly one episode, so short episodes are not favoured."""
    keys = Streams(seeds, settings.env.id).keys(Purpose.EVALUATION, settings.eval.episodes)
    returns, tallies = [], []
    for some_keys in np.split(keys, range(EPISODES_AT_ONCE, keys.shape[1], EPISODES_AT_ONCE), 1):
        with closing(env_for(settings, some_keys)) as env:
            returns.append(
                play(env, policy.actor(theta), scaler, env.shape.max_steps or settings.eval.max_steps)
            )
            tallies.append(env.take_tallies())
    return {"eval/return": total(torch.cat(returns, 1)) / keys.shape[1], **means_of("eval", tallies)}


def env_for(settings: Settings, keys: np.ndarray) -> BatchedEnv:
    return make_env(
        settings.env.id, settings.env.arguments, keys, settings.normalize.actions, settings.policy.masks
    )
