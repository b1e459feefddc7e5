"""Scoring policies on environments of their own, so that training never notices."""

from collections.abc import Sequence
from contextlib import closing

import numpy as np
import torch
from torch import Tensor

from trpo_lab.config.run import EPISODES_AT_ONCE
from trpo_lab.config.schema import Settings
from trpo_lab.core.normalization import Scaler
from trpo_lab.core.rollout import Actor, play
from trpo_lab.core.streams import Purpose, Streams
from trpo_lab.envs.factory import make_env


def evaluate(settings: Settings, seeds: Sequence[int], act: Actor, scaler: Scaler) -> Tensor:
    """[run]: the mean return. Each copy plays exactly one episode, so short episodes are not favoured."""
    keys = Streams(seeds, settings.env.id).keys(Purpose.EVALUATION, settings.eval.episodes)
    returns = []
    for some_keys in np.split(keys, range(EPISODES_AT_ONCE, keys.shape[1], EPISODES_AT_ONCE), 1):
        with closing(
            make_env(settings.env.id, settings.env.arguments, some_keys, settings.normalize.actions)
        ) as env:
            returns.append(play(env, act, scaler, env.shape.max_steps or settings.eval.max_steps))
    return torch.cat(returns, 1).mean(1)
