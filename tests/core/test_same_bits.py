import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lab import METHODS, bits, follow, label, series, specs, train

from trpo_lab.core import kernels
from trpo_lab.core.training import Training

ODD = {
    "rollout.envs": 3,
    "rollout.steps": 37,
    "policy.hidden": [17, 5],
    "critic.hidden": [7, 33],
    "steps": 400,
}
ODD |= {"critic.minibatch": 29, "eval.episodes": 3, "env.kwargs.max_episode_steps": 23}
ENVS = [
    *(
        "CartPole-v1",
        "Pendulum-v1",
        "Acrobot-v1",
        "MountainCar-v0",
        "MountainCarContinuous-v0",
        "FrozenLake-v1",
    ),
    *("Point-v0", "Hopper-v5", "HalfCheetah-v5", "Walker2d-v5", "Swimmer-v5", "Ant-v5"),
    *("LunarLander-v3", "Blackjack-v1"),
]


def assert_same_alone_and_among_others(overrides):
    (ours,) = specs(overrides, [5])
    others = specs({**overrides, "gamma": 0.5, "lr": 0.7, "delta": 0.9}, range(4))
    (alone,) = train([ours])
    assert bits(train([*others[:3], ours, others[3]])[3]) == bits(alone)
    assert bits(alone) != bits(train(specs(overrides, [6]))[0])


@pytest.mark.parametrize("env", ["CartPole-v1", "Pendulum-v1"])
@pytest.mark.parametrize("method", METHODS, ids=label)
def test_every_method(method, env):
    assert_same_alone_and_among_others({**ODD, **method, "env": env})


@pytest.mark.parametrize("advantage", ["gae", "returns"])
@pytest.mark.parametrize("env", ENVS)
def test_every_environment(env, advantage):
    assert_same_alone_and_among_others({**ODD, "env": env, "advantage": advantage, "steps": 200})


def test_the_trust_probe():
    assert_same_alone_and_among_others({**ODD, "env": "FrozenLake-v1", "probe": "trust", "steps": 200})


@settings(max_examples=30)
@given(
    method=st.sampled_from(METHODS),
    env=st.sampled_from(["CartPole-v1", "Pendulum-v1", "Acrobot-v1"]),
    copies=st.integers(1, 19),
    steps=st.integers(1, 70),
    policy=st.lists(st.integers(1, 70), max_size=3),
    critic=st.lists(st.integers(1, 70), max_size=2),
    entropy=st.sampled_from([0.0, 0.01]),
)
def test_any_sizes(method, env, copies, steps, policy, critic, entropy):
    sizes = {"rollout.envs": copies, "rollout.steps": steps, "policy.hidden": policy, "critic.hidden": critic}
    overrides = {**ODD, **sizes, **method, "env": env, "entropy": entropy, "critic.minibatch": 101}
    assert_same_alone_and_among_others({**overrides, "steps": 3 * copies * steps})


@pytest.mark.parametrize("variant", ["trpo", "clip", "penalty", "ppo"])
def test_full_size_in_blocks_of_any_size(variant, monkeypatch):
    population = specs({"variant": variant, "steps": 4096, "eval.episodes": 2}, range(5))
    expected = [bits(history) for history in train(population)]
    monkeypatch.setattr(kernels, "_FLOATS_IN_A_BLOCK", 1)
    assert [bits(history) for history in train(population)] == expected


@pytest.mark.parametrize(
    "overrides",
    [
        *METHODS[::3],
        {"variant": "penalty", "env": "Hopper-v5", "schedule": "adaptive", "schedule.patience": 1},
        {"recipe": "textbook", "env": "FrozenLake-v1", "probe": "trust", "steps": 100},
    ],
    ids=label,
)
def test_snapshots_resume_to_the_bit_in_another_population(overrides):
    population = specs({**ODD, **overrides}, range(3))
    training = Training(population)
    running = iter(training)
    next(running), next(running)
    snapshots = training.snapshots()
    rest = follow(running, 3)
    resumed = follow(Training([population[2], population[0]], [snapshots[2], snapshots[0]]), 2)
    assert [bits(history) for history in resumed] == [bits(rest[2]), bits(rest[0])]


@pytest.mark.parametrize("env", ["Pendulum-v1", "Hopper-v5", "LunarLanderContinuous-v3"])
def test_a_diverged_run_touches_no_neighbour(env):
    overrides = {**ODD, "env": env, "variant": "pg", "optimizer": "sgd"}
    healthy = specs(overrides)
    wild, neighbour = train([*specs({**overrides, "lr": 1e12}), *healthy])
    assert (wild[-1].status, wild[-1].policy) == ("diverged", None)
    assert series(wild, "eval/return") == []
    assert bits(neighbour) == bits(train(healthy)[0])


@pytest.mark.parametrize("variant", ["trpo", "penalty", "ppo"])
def test_whole_episodes_of_very_different_lengths(variant):
    whole = {"advantage": "returns", "rollout.envs": 2, "env.kwargs.max_episode_steps": 150, "steps": 1000}
    assert_same_alone_and_among_others({**ODD, **whole, "variant": variant})
