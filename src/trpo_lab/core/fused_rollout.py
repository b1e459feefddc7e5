"""A rollout in one kernel, for `mlp` on a small built-in task. It gives the bits of the step-by-step one."""

import torch
from torch import Tensor

from trpo_lab.core.models.perceptron import Perceptron
from trpo_lab.core.models.policy import Actor
from trpo_lab.core.normalization import Scaler
from trpo_lab.envs.classic_env import ClassicEnv
from trpo_lab.envs.interface import BatchedEnv
from trpo_lab.envs.subset import RunSubset


def fused_rollout(
    env: BatchedEnv | RunSubset,
    act: Actor,
    scaler: Scaler,
    observation: Tensor,
    noise: Tensor | int,
    one_episode: bool,
) -> list[Tensor] | None:
    """The fields of an `Experience`, or None if there is no such kernel. It moves `observation` on in place.

    Given a number of steps in place of noise, it plays the most likely actions and adds up the rewards.
    """
    whole, rows = (
        (env.whole, env.rows) if isinstance(env, RunSubset) else (env, torch.arange(len(observation)))
    )
    if not (isinstance(whole, ClassicEnv) and isinstance(model := act.policy.model, Perceptron)):
        return None
    noise = noise if isinstance(noise, int) else noise.transpose(0, 1)
    seen, action, *outcome = whole.copies.roll_out(
        rows, model.network, act.weights, torch.cat(scaler, 1), observation, noise, one_episode
    )
    return [seen, action.long() if env.shape.choices else action, *outcome]
