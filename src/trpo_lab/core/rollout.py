"""Collecting experience with the present policy."""

import functools
from typing import NamedTuple

import torch
from torch import Tensor

from trpo_lab.core.fused_rollout import fused_rollout
from trpo_lab.core.kernels import scan, total
from trpo_lab.core.models.policy import Actor
from trpo_lab.core.normalization import Scaler
from trpo_lab.envs.interface import BatchedEnv
from trpo_lab.envs.subset import RunSubset

type Env = BatchedEnv | RunSubset


class Experience(NamedTuple):
    """Each tensor is [run, copy, step, ...]. Where `valid` is False there is padding, of zeros."""

    observation: Tensor
    action: Tensor
    reached: Tensor
    reward: Tensor
    terminated: Tensor
    truncated: Tensor
    valid: Tensor

    @property
    def ended(self) -> Tensor:
        return self.terminated | self.truncated


def collect_steps(
    env: Env, act: Actor, scaler: Scaler, noise: Tensor, carried: dict[str, Tensor]
) -> Experience:
    """One step in every copy for each row of `noise`, going on from where the last call stopped."""
    observation = carried["observation"].clone() if "observation" in carried else env.reset()
    if fields := fused_rollout(env, act, scaler, observation, noise, one_episode=False):
        carried["observation"] = observation
        return Experience._make(fields)
    tape = []
    for step_noise in noise.unbind():
        seen = observation.clone()
        action = act(scaler(seen), step_noise).mT
        observation, *outcome = env.step(_sendable(action))
        tape.append([seen, action, *_copies(outcome)])
        act.forget(*outcome[2:])
    carried["observation"] = observation.clone()
    columns = [column.contiguous() for column in _columns(tape)]
    return Experience._make([*columns, torch.ones_like(columns[-1])])


def collect_episodes(env: Env, act: Actor, scaler: Scaler, noise: Tensor) -> Experience:
    """One whole episode in every copy, padded to the length of `noise`."""
    observation = env.reset()
    if fields := fused_rollout(env, act, scaler, observation, noise, one_episode=True):
        return Experience._make(fields)
    playing = torch.ones(observation.shape[:2], dtype=torch.bool)
    tape = []
    for step in range(len(noise)):
        seen = observation.clone()
        action = act(scaler(seen), noise[step]).mT
        observation, reached, reward, terminated, truncated = env.step(_sendable(action), playing)
        tape.append([seen, action, *_copies([reached, reward, terminated, truncated]), playing])
        playing = playing & ~(terminated | truncated)
        if not playing.any():
            break
    columns = _columns(tape)
    return Experience._make(padded(column, columns[-1], len(noise)) for column in columns)


def play(env: Env, act: Actor, scaler: Scaler, max_steps: int) -> Tensor:
    """The return [run, copy] of one episode of the most likely actions in every copy."""
    observation = env.reset()
    if fields := fused_rollout(env, act, scaler, observation, max_steps, one_episode=True):
        return Experience._make(fields).reward.squeeze(2)
    playing = torch.ones(observation.shape[:2], dtype=torch.bool)
    gained = torch.zeros(playing.shape, dtype=torch.float64)
    for _ in range(max_steps):
        action = act(scaler(observation), None).mT
        observation, _, reward, terminated, truncated = env.step(_sendable(action), playing)
        gained += torch.where(playing, reward, 0.0)
        playing = playing & ~(terminated | truncated)
        if not playing.any():
            break
    return gained


def episode_returns(experience: Experience, carried: dict[str, Tensor]) -> Tensor:
    """[run]: the mean raw return of the episodes that ended, or NaN if none did."""
    ended = experience.ended
    so_far = scan(experience.reward, torch.ones(()), carried.get("return"))
    last_end = (ended * torch.arange(ended.shape[2])).amax(2, keepdim=True)
    finished = torch.where(ended.any(2), so_far.gather(2, last_end).squeeze(2), 0.0)
    carried["return"] = so_far[..., -1] - finished
    return total(finished) / ended.sum((1, 2))


def means_of(stage: str, tallies: list[dict[str, Tensor]]) -> dict[str, Tensor]:
    """[run] for each metric that an environment's `info` gave; NaN for a run that had none."""
    names = sorted({name for each in tallies for name in each})
    totals = {
        name: functools.reduce(torch.add, [each[name] for each in tallies if name in each]) for name in names
    }
    return {f"{stage}/{name}": pair[:, 0] / pair[:, 1] for name, pair in totals.items()}


def _sendable(action: Tensor) -> Tensor:
    """A run that acts with NaN is marked diverged after the rollout; the environment must not see it."""
    return action.nan_to_num() if action.is_floating_point() else action


def _copies(tensors: list[Tensor]) -> list[Tensor]:
    """An environment is free to overwrite what it gave."""
    return [tensor.clone() for tensor in tensors]


def _columns(tape: list[list[Tensor]]) -> list[Tensor]:
    """Each step's tensors [run, copy, ...] -> each field's [run, copy, step, ...], as views."""
    return [torch.stack(column).movedim(0, 2) for column in zip(*tape, strict=True)]


def padded(column: Tensor, valid: Tensor, steps: int) -> Tensor:
    """What an idle copy gave depends on how long its neighbours played, so it is padding too."""
    whole = column.new_zeros((*column.shape[:2], steps, *column.shape[3:]))
    whole[:, :, : valid.shape[2]] = column.masked_fill(~(valid if column.ndim == 3 else valid[..., None]), 0)
    return whole
