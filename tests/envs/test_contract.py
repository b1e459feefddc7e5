"""The promises of `BatchedEnv`, for every implementation."""

import subprocess
import sys

import numpy as np
import pytest
import safetensors.torch
import torch

from trpo_lab.envs.adapter import GymnasiumAdapter
from trpo_lab.envs.factory import make_env
from trpo_lab.envs.programs.classic import Classic
from trpo_lab.envs.programs.registry import PROGRAMS

ADAPTED = ["LunarLander-v3", "Blackjack-v1", "toy_envs:Spaces-v0"]
TENSOR = [env_id for env_id, program in PROGRAMS.items() if issubclass(program, Classic)]


def short(env_id, limit=11):
    return {"max_episode_steps": limit} | ({"start_std": 1.0} if env_id == "Point-v0" else {})


def started(env_id, keys, limit=11):
    env = make_env(env_id, short(env_id, limit), keys)
    env.reset()
    return env


def same(first, second):
    return all(torch.equal(a, b) for a, b in zip(first, second, strict=True))


@pytest.mark.parametrize("env_id", [*PROGRAMS, *ADAPTED])
def test_a_copy_has_the_same_bits_alone_and_at_any_position(env_id, keys, actions, play):
    runs, copies = (7, 13) if env_id in TENSOR else (3, 3)
    population = keys(runs, copies)
    env = started(env_id, population)
    action = actions(env.shape, 30, runs, copies)
    together = play(env, action)
    assert [field.dtype for field in together] == [torch.float32] * 2 + [torch.float64] + [torch.bool] * 2
    for part in (np.s_[:1, :1], np.s_[-1:, -1:], np.s_[1:2, :], np.s_[1:, 1:]):
        apart = play(started(env_id, population[part]), action[:, *part])
        assert same(apart, (field[:, *part] for field in together))


@pytest.mark.parametrize("env_id", PROGRAMS)
def test_rows_saved_in_different_populations_continue_to_the_bit(env_id, keys, actions, play):
    population = keys(3, 3)
    first, second = started(env_id, population[:2], 25), started(env_id, population[2:], 25)
    action = actions(first.shape, 50, 3, 3)
    play(first, action[:20, :2])
    play(second, action[:17, 2:])
    states = [first.state(), second.state()]
    expected = [play(first, action[20:, :2]), play(second, action[20:, 2:])]

    rows = {name: torch.cat([states[1][name], states[0][name][:1]]) for name in states[0]}
    resumed = make_env(env_id, short(env_id, 25), np.zeros((2, 3), np.uint64))
    resumed.restore(safetensors.torch.load(safetensors.torch.save(rows)))
    continued = play(resumed, action[20:, [2, 0]])
    assert same(continued, (torch.cat([b, a[:, :1]], dim=1) for a, b in zip(*expected, strict=True)))
    assert safetensors.torch.load(safetensors.torch.save(states[0])).keys() == rows.keys()


@pytest.mark.parametrize("env_id", [*PROGRAMS, *ADAPTED])
def test_idling_touches_neither_later_episodes_nor_neighbours(env_id, keys, actions, play):
    active = torch.tensor([[True, False, True], [False, False, True]])
    busy, brief, long = (started(env_id, keys(2, 3)) for _ in range(3))
    action = actions(busy.shape, 25, 2, 3)
    unmasked, masked = play(busy, action), play(long, action, active)
    assert same((field[:, active] for field in masked), (field[:, active] for field in unmasked))
    assert all(field.isfinite().all() for field in masked)
    play(brief, action[:1], torch.zeros_like(active))

    assert torch.equal(brief.reset()[~active], long.reset()[~active])
    assert same(*((field[:, ~active] for field in play(env, action)) for env in (brief, long)))


def test_a_copy_that_overflowed_is_finite_once_idle(keys):
    env = started("Point-v0", keys(2, 1))
    assert env.step(torch.tensor([[[torch.inf]], [[1.0]]])).reward.isfinite().tolist() == [[False], [True]]
    step = env.step(torch.zeros(2, 1, 1), torch.tensor([[False], [True]]))
    assert all(field.isfinite().all() for field in step)


@pytest.mark.parametrize("env_id", ["Pendulum-v1", "Swimmer-v5", "Reacher-v5"])
def test_a_time_limit_keeps_the_last_observation_and_starts_afresh(env_id, keys, actions, play):
    env, unlimited = started(env_id, keys(2, 2), 4), started(env_id, keys(2, 2), -1)
    action = actions(env.shape, 9, 2, 2)
    steps, onward = play(env, action), play(unlimited, action)
    assert steps.truncated.sum((1, 2)).tolist() == [0, 0, 0, 4, 0, 0, 0, 4, 0]
    assert not steps.terminated.any() and not onward.truncated.any()
    assert torch.equal(steps.reached[:4], onward.reached[:4])
    assert torch.equal((steps.observation != steps.reached).any(-1), steps.truncated)
    assert torch.equal(steps.observation[3], started(env_id, keys(2, 2)).reset())


def test_an_episode_can_terminate_on_its_last_allowed_step(keys, play):
    push = torch.ones(20, 1, 1, 1, dtype=torch.int64)
    fall = int(play(started("CartPole-v1", keys(1, 1), 500), push).terminated.flatten().nonzero()[0])
    steps = play(started("CartPole-v1", keys(1, 1), fall + 1), push)
    assert steps.terminated[fall] and steps.truncated[fall]
    assert steps.reached[fall].abs().max() > 0.2 and steps.observation[fall].abs().max() <= 0.05


@pytest.mark.parametrize(
    ("env_id", "kwargs"),
    [
        ("FrozenLake-v1", {"desc": ["SF", "HG"]}),
        ("FrozenLake-v1", {"reward_schedule": [1, -1, 0]}),
        ("Hopper-v5", {"frame_skip": 2}),
        ("Ant-v5", {"healthy_z_range": [0.3, 1.0]}),
    ],
)
def test_gymnasium_runs_what_a_program_does_not_implement(env_id, kwargs, keys):
    assert isinstance(make_env(env_id, kwargs, keys(1, 1)), GymnasiumAdapter)


@pytest.mark.more
def test_the_small_tasks_need_neither_gymnasium_nor_mujoco():
    code = f"""
import sys, numpy
sys.modules.update(gymnasium=None, mujoco=None)
from trpo_lab.envs.factory import make_env
for env_id in {TENSOR}:
    make_env(env_id, {{}}, numpy.zeros((1, 1), numpy.uint64)).reset()
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
