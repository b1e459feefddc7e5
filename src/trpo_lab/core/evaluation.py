"""Scoring policies on environments of their own, so that training never notices."""

from collections.abc import Sequence
from contextlib import closing

import torch
from torch import Tensor

from trpo_lab.core.normalization import Scaler
from trpo_lab.core.policy import Policy
from trpo_lab.core.rollout import play
from trpo_lab.core.streams import Purpose, Streams
from trpo_lab.envs.factory import make_env
from trpo_lab.spec.run import EPISODES_AT_ONCE, RunSpec


def evaluate(specs: Sequence[RunSpec], policy: Policy, theta: Tensor, scaler: Scaler) -> Tensor:
    """[run]: the mean return. Each copy plays exactly one episode, so short episodes are not favoured."""
    settings = specs[0].settings
    streams = Streams([spec.seed for spec in specs], settings["env"])
    keys = streams.keys(Purpose.EVALUATION, settings["eval.episodes"])
    returns = []
    for first in range(0, keys.shape[1], EPISODES_AT_ONCE):
        some_keys = keys[:, first : first + EPISODES_AT_ONCE]
        with closing(
            make_env(settings["env"], specs[0].env_kwargs, some_keys, specs[0].scales_actions)
        ) as env:
            max_steps = env.shape.max_steps or settings["eval.max_steps"]
            returns.append(play(env, policy.actor(theta), scaler, max_steps))
    return torch.cat(returns, 1).mean(1)
