"""Gymnasium's environments and spaces, as the core sees them."""

import itertools

import numpy as np
import pytest
import torch
from toy_envs import ACTION_SPACES, OBSERVATION_SPACES

from trpo_lab.envs.catalog import make_gymnasium
from trpo_lab.envs.factory import make_env
from trpo_lab.envs.spaces import Codec
from trpo_lab.envs.trial import describe


@pytest.mark.parametrize(
    ("length", "limit", "terminates", "truncates"),
    [(3, 9, True, False), (9, 3, False, True), (3, 3, True, True)],
)
def test_no_reset_step_and_no_reused_array_enters_the_data(length, limit, terminates, truncates, keys, play):
    env = make_env("toy_envs:Counter-v0", {"length": length, "max_episode_steps": limit}, keys(1, 1))
    assert env.reset().item() == 0
    steps = play(env, torch.zeros(6, 1, 1, 1, dtype=torch.int64))
    assert steps.reached.flatten().tolist() == steps.reward.flatten().tolist() == [1, 2, 3] * 2
    assert steps.observation.flatten().tolist() == [1, 2, 0] * 2
    assert steps.terminated.flatten().tolist() == [False, False, terminates] * 2
    assert steps.truncated.flatten().tolist() == [False, False, truncates] * 2
    assert env.state() is None


def test_a_copy_is_gymnasiums_environment_seeded_with_its_key(keys, actions, play):
    population = keys(2, 2)
    env, reference = make_env("CartPole-v0", {}, population), make_gymnasium("CartPole-v0", {})
    np.testing.assert_array_equal(env.reset()[1, 0], reference.reset(seed=int(population[1, 0]) % 2**32)[0])
    action = actions(env.shape, 80, 2, 2)
    steps = play(env, action)
    for push, observation in zip(action[:, 1, 0], steps.observation[:, 1, 0], strict=True):
        expected, _, terminated, _, _ = reference.step(push.item())
        np.testing.assert_array_equal(observation, reference.reset()[0] if terminated else expected)
    assert steps.terminated[:, 1, 0].any()
    np.testing.assert_array_equal(env.reset()[1, 0], reference.reset()[0])


@pytest.mark.parametrize(
    ("action_space", "observation_space"),
    list(
        zip(sorted(ACTION_SPACES.keys() - {"dict"}), itertools.cycle(["box", "image", "discrete", "nested"]))
    ),
)
def test_every_action_sent_is_in_the_space(action_space, observation_space, keys, actions, play):
    kwargs = {"actions": action_space, "observations": observation_space}
    env = make_env("toy_envs:Spaces-v0", kwargs, keys(2, 3))
    assert env.shape == describe("toy_envs:Spaces-v0", kwargs).shape
    env.reset()
    # The environment raises on an action outside its space.
    assert play(env, actions(env.shape, 20, 2, 3)).reached.shape == (20, 2, 3, env.shape.observation_size)


@pytest.mark.parametrize(
    ("space", "choices", "flat", "expected"),
    [
        ("discrete", (3,), [2], -3),
        ("multi_discrete", (2, 3, 4, 5), [1, 0, 3, 4], [[2, -1], [3, 14]]),
        ("multi_binary", (2,) * 6, [1, 0, 0, 0, 1, 1], [[1, 0, 0], [0, 1, 1]]),
        ("box", None, [0.5, 7, 0, 0, 4, np.inf], [[0.5, 2, 2], [-2, 4, 6]]),
        ("unbounded", None, [-(2.0**100), 3], [-(2.0**100), 3]),
        ("scalar", None, [5], 0.1),
        ("integer_box", None, [-0.9, 8], [-1, 3]),
    ],
)
def test_action_meanings(space, choices, flat, expected):
    codec = Codec(OBSERVATION_SPACES["box"], ACTION_SPACES[space])
    assert codec.shape(None).choices == choices
    assert np.asarray(codec.action(np.array(flat, np.int64 if choices else np.float32))).tolist() == expected


@pytest.mark.parametrize(
    ("space", "observation", "expected"),
    [
        ("discrete", 9, [0, 0, 1, 0]),
        ("image", np.arange(244, 256, dtype=np.uint8).reshape(2, 2, 3), list(range(244, 256))),
        (
            "nested",
            {"c": np.float32([0.5, 0.25]), "b": np.array([0, 2]), "a": (1, np.int8([1, 0, 1]))},
            [0, 1, 1, 0, 1, 1, 0, 0, 0, 1, 0.5, 0.25],
        ),
    ],
)
def test_observation_features(space, observation, expected):
    features = Codec(OBSERVATION_SPACES[space], ACTION_SPACES["discrete"]).observation(observation)
    assert features.dtype == (np.uint8 if space == "image" else np.float32)
    assert features.tolist() == expected
