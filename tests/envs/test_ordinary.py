"""Environments as people really write them."""

import random

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box
from hypothesis import given
from hypothesis import strategies as st
from lab import bits, final, specs, train

from trpo_lab.envs.factory import make_env
from trpo_lab.envs.lookup import find_spec
from trpo_lab.envs.spaces import Codec
from trpo_lab.envs.trial import describe
from trpo_lab.errors import UserError

SMALL = {"steps": 300, "rollout.envs": 3, "rollout.steps": 20, "policy.hidden": [4], "eval.episodes": 2}


@pytest.mark.parametrize("source", ["numpy", "seeded numpy", "python", "torch", "class space", "RandomState"])
@pytest.mark.more
def test_a_run_repeats_alone_and_among_others_wherever_its_task_draws_from(source):
    overrides = {**SMALL, "env": "hazards:Dice-v0", "env.kwargs.source": source}
    together = train(specs(overrides, range(3)))
    random.seed(1), np.random.seed(1), torch.manual_seed(1)
    (alone,) = train(specs(overrides, [1]))
    assert bits(alone) == bits(together[1])
    assert len({final(history) for history in together}) == 3


def test_the_callers_generators_are_left_alone():
    def draws(disturb):
        random.seed(1), np.random.seed(1), torch.manual_seed(1)
        disturb()
        return random.random(), np.random.random(), torch.rand(()).item()

    assert draws(lambda: describe("hazards:Dice-v0", {"source": "seeded numpy"})) == draws(lambda: None)


def test_a_reward_may_be_an_array_of_one_number_and_no_more():
    env = make_env("hazards:Dice-v0", {"source": "array"}, np.zeros((1, 1), np.uint64))
    env.reset()
    assert env.step(torch.zeros(1, 1, 1, dtype=torch.int64)).reward.item() == 0.25
    with pytest.raises(UserError, match=r"one number, and this has the shape \(2,\)"):
        describe("hazards:Dice-v0", {"source": "pair"})


def test_any_finite_box_learns_as_the_unit_box_does():
    def score(low, high):
        overrides = {"env": "toy_envs:Aim-v0", "env.kwargs.low": low, "env.kwargs.high": high}
        (history,) = train(specs({**SMALL, **overrides, "steps": 3000, "schedule": "constant"}))
        return final(history)

    unit = score(-1, 1)
    assert unit > -0.25  # of ten steps that cost 0.58 each at the box's centre
    assert [score(15, 25), score(-1e-3, 0), score(0, 4000)] == pytest.approx([unit] * 3, abs=0.02)


@given(st.integers(-1000, 1000), st.integers(1, 1000), st.floats(-3, 3))
def test_minus_one_and_one_are_the_ends_of_a_box(low, width, action):
    space = Box(np.float64([low, low, -np.inf]), np.float64([low + width, np.inf, np.inf]), dtype=np.float64)
    sent = Codec(space, space, scale_actions=True).action(np.full(3, action))
    half_open = max(low, max(low, 0) + action)
    assert sent == pytest.approx([np.interp(action, [-1, 1], [low, low + width]), half_open, action])


def test_a_program_scales_actions_as_the_adapter_does():
    rewards = []
    for scale, action in ((True, 0.75), (False, 1.5)):
        env = make_env("Pendulum-v1", {}, np.zeros((1, 1), np.uint64), scale)
        env.reset()
        rewards.append(env.step(torch.full((1, 1, 1), action)).reward.item())
    assert rewards[0] == rewards[1]


def test_one_process_tells_apart_two_modules_that_register_one_id(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for name, limit in (("first_twin", 4), ("second_twin", 9)):
        text = (
            f"import gymnasium\ngymnasium.register('Twin-v0', 'toy_envs:Counter', max_episode_steps={limit})"
        )
        (tmp_path / f"{name}.py").write_text(text)
    limits = [find_spec(f"{name}_twin:Twin-v0").max_episode_steps for name in ("first", "second", "first")]
    del gymnasium.registry["Twin-v0"]
    assert limits == [4, 9, 4]
