"""Every program against Gymnasium's own environment."""

import numpy as np
import pytest
import torch
from scipy import stats

from trpo_lab.envs.catalog import make_gymnasium
from trpo_lab.envs.classic_env import ClassicEnv
from trpo_lab.envs.factory import make_env
from trpo_lab.envs.locomotion_env import LocomotionEnv
from trpo_lab.envs.programs.locomotion import Locomotion
from trpo_lab.envs.programs.registry import PROGRAMS
from trpo_lab.envs.spaces import Codec
from trpo_lab.envs.tabular import tabular_model
from trpo_lab.envs.trial import describe

# States are drawn from boxes wide enough to reach every wall, speed limit and ending.
CAR = ([-1.2, -0.07], [0.6, 0.07])
CLASSIC = [
    ("CartPole-v1", {}, ([-2.5, -3, -0.22, -3], [2.5, 3, 0.22, 3])),
    ("CartPole-v1", {"sutton_barto_reward": True}, ([-2.5, -3, -0.22, -3], [2.5, 3, 0.22, 3])),
    ("Pendulum-v1", {}, ([-20, -8], [20, 8])),
    ("Pendulum-v1", {"g": 3.7}, ([-20, -8], [20, 8])),
    ("Acrobot-v1", {}, ([-np.pi, -np.pi, -12, -28], [np.pi, np.pi, 12, 28])),
    ("MountainCar-v0", {}, CAR),
    ("MountainCar-v0", {"goal_velocity": 0.03}, CAR),
    ("MountainCarContinuous-v0", {}, CAR),
    ("Point-v0", {"start_std": 2}, ([-5, -5], [5, 5])),
]
MUJOCO = [env_id for env_id, program in PROGRAMS.items() if issubclass(program, Locomotion)]
RESHAPED = {
    "ctrl_cost_weight": 0.3,
    "forward_reward_weight": 2.5,
    "exclude_current_positions_from_observation": False,
}
UNENDING = {"healthy_reward": 0.2, "terminate_when_unhealthy": False}
LAKES = [{}, {"map_name": "8x8"}, {"is_slippery": False}, {"success_rate": 0.8}]


def place(env, states):
    env.reset()
    env.restore({**env.state(), "variables": torch.as_tensor(states, dtype=torch.float64)[None]})


def reference_and_codec(env_id, kwargs):
    reference = make_gymnasium(env_id, kwargs)
    return reference, Codec(reference.observation_space, reference.action_space)


@pytest.mark.parametrize("env_id", PROGRAMS)
@pytest.mark.parametrize("limit", [{}, {"max_episode_steps": 7}, {"max_episode_steps": -1}])
def test_shape(env_id, limit, keys):
    env, info = make_env(env_id, limit, keys(1, 1)), describe(env_id, limit)
    assert isinstance(env, LocomotionEnv if env_id in MUJOCO else ClassicEnv)
    assert env.shape == info.shape
    assert info.tensor == (env_id not in MUJOCO)


@pytest.mark.parametrize(("env_id", "kwargs", "box"), CLASSIC)
def test_classic_step(env_id, kwargs, box, keys, actions):
    count = 600
    env = ClassicEnv(PROGRAMS[env_id](**kwargs), keys(1, count), None)
    states = np.random.default_rng(2).uniform(*box, size=(count, len(box[0])))
    place(env, states)
    action = actions(env.shape, 1, count)
    step = env.step(action)

    reference, codec = reference_and_codec(env_id, kwargs)
    expected = []
    for state, flat in zip(states, action[0].numpy(), strict=True):
        reference.reset(seed=0)
        reference.unwrapped.state = state.copy()
        expected.append(reference.step(codec.action(flat))[:3])
    observation, reward, terminated = map(np.array, zip(*expected, strict=True))
    # Gymnasium does some of its arithmetic on actions in float32.
    np.testing.assert_allclose(step.reached[0], observation, rtol=3e-7, atol=1e-7)
    np.testing.assert_allclose(step.reward[0], reward, rtol=1e-7, atol=1e-9)
    np.testing.assert_array_equal(step.terminated[0], terminated)
    assert terminated.any() == (env_id not in ("Pendulum-v1", "Point-v0"))


@pytest.mark.parametrize("kwargs", LAKES)
def test_frozen_lake_follows_gymnasiums_table(kwargs, keys):
    reference, codec = reference_and_codec("FrozenLake-v1", kwargs)
    model, repeats = tabular_model("FrozenLake-v1", kwargs), 200
    moves = np.array([(cell, move) for cell in np.flatnonzero(~model.terminal) for move in range(4)])
    cells, headings = moves.repeat(repeats, axis=0).T
    env = ClassicEnv(PROGRAMS["FrozenLake-v1"](**kwargs), keys(1, len(cells)), None)
    assert (env.reset().numpy() == codec.observation(reference.reset(seed=0)[0])).all()
    place(env, cells[:, None])
    step = env.step(torch.as_tensor(headings)[None, :, None])

    reached = step.reached[0].argmax(-1).numpy()
    np.testing.assert_array_equal(step.terminated[0], model.terminal[reached])
    np.testing.assert_array_equal(step.reward[0], reached == len(model.start) - 1)
    counts = step.reached[0].double().view(len(moves), repeats, -1).sum(1).numpy()
    expected = repeats * model.transition[tuple(moves.T)]
    possible = expected > 0
    assert not counts[~possible].any()
    if kwargs.get("is_slippery", True):
        assert stats.chisquare(counts[possible], expected[possible], ddof=len(moves) - 1).pvalue > 1e-3


@pytest.mark.parametrize(
    ("env_id", "kwargs"),
    [
        *((env_id, {}) for env_id in MUJOCO),
        ("Swimmer-v5", RESHAPED),
        ("Hopper-v5", RESHAPED | UNENDING),
        ("Walker2d-v5", UNENDING),
        ("Ant-v5", RESHAPED | UNENDING | {"contact_cost_weight": 0.1}),
        ("Ant-v5", {"include_cfrc_ext_in_observation": False}),
    ],
)
def test_mujoco_episodes_are_gymnasiums_to_the_bit(env_id, kwargs, keys, actions):
    """Only an episode's first positions and velocities are passed on, so any error would grow."""
    kwargs = {**kwargs, "max_episode_steps": 250}
    env = make_env(env_id, kwargs, keys(1, 2))
    reference, codec = reference_and_codec(env_id, kwargs)
    robot = reference.unwrapped
    observation, ended, terminations = env.reset(), True, 0
    for action in actions(env.shape, 500, 1, 2):
        if ended:
            reference.reset(seed=0)
            first = env.state()["variables"][0, 1].numpy()
            robot.set_state(*np.split(first, [robot.model.nq, robot.model.nq + robot.model.nv])[:2])
            np.testing.assert_array_equal(observation[0, 1], codec.observation(robot._get_obs()))
        observation, reached, *outcome = env.step(action)
        expected, reward, terminated, truncated, _ = reference.step(codec.action(action[0, 1].numpy()))
        assert np.array_equal(reached[0, 1].numpy(), codec.observation(expected))
        assert [field[0, 1].item() for field in outcome] == [reward, terminated, truncated]
        ended, terminations = terminated or truncated, terminations + terminated
    assert bool(terminations) == (hasattr(robot, "is_healthy") and "terminate_when_unhealthy" not in kwargs)


@pytest.mark.parametrize("env_id", ["Hopper-v5", "Walker2d-v5", "Ant-v5"])
def test_health_at_states_that_random_play_does_not_reach(env_id):
    robot, program = make_gymnasium(env_id, {}).unwrapped, PROGRAMS[env_id]()
    rng, physics = np.random.default_rng(3), program.physics
    state = np.zeros((physics.size, 2000))
    state[physics.position] = rng.uniform(-1.2, 2.2, state[physics.position].shape)
    state[physics.velocity] = rng.normal(0, 50, state[physics.velocity].shape)
    expected = []
    for column in state.T:
        robot.data.qpos, robot.data.qvel = column[physics.position], column[physics.velocity]
        expected.append(robot.is_healthy)
    np.testing.assert_array_equal(program.healthy(state), expected)
    assert 0 < sum(expected) < len(expected)


@pytest.mark.parametrize(
    ("env_id", "kwargs"),
    [
        *((env_id, {}) for env_id in PROGRAMS),
        ("Point-v0", {"start_std": 2}),
        ("Hopper-v5", {"reset_noise_scale": 0.05}),
    ],
)
def test_start_distribution(env_id, kwargs, keys):
    count = 1000
    ours = make_env(env_id, kwargs, keys(1, count)).reset()[0].numpy()
    reference, codec = reference_and_codec(env_id, kwargs)
    reference.reset(seed=0)
    theirs = np.array([codec.observation(reference.reset()[0]) for _ in range(count)])
    varies = np.ptp(theirs, axis=0) > 0
    assert (ours[:, ~varies] == theirs[0, ~varies]).all()
    if varies.any():
        ours, theirs = ours[:, varies], theirs[:, varies]
        assert stats.ks_2samp(ours, theirs, method="asymp").pvalue.min() > 1e-4
        np.testing.assert_allclose(ours.std(axis=0), theirs.std(axis=0), rtol=0.15)
        np.testing.assert_allclose(np.corrcoef(ours.T), np.corrcoef(theirs.T), atol=0.2)
