"""What is said about an environment before any training."""

import subprocess
import sys

import gymnasium
import mujoco
import pytest

from trpo_lab.envs.catalog import make_gymnasium
from trpo_lab.envs.interface import EnvShape
from trpo_lab.envs.trial import describe
from trpo_lab.errors import UserError


def python(code, folder):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=folder)


@pytest.mark.parametrize(
    ("env_id", "kwargs", "shape", "tensor"),
    [
        ("FrozenLake-v1", {"map_name": "8x8"}, EnvShape(64, 1, (4,), 100), True),
        ("FrozenLake-v1", {"desc": ["SF", "HG"]}, EnvShape(4, 1, (4,), 100), False),
        ("Blackjack-v1", {}, EnvShape(45, 1, (2,), None), False),
        ("LunarLander-v3", {"continuous": True}, EnvShape(8, 2, None, 1000), False),
        ("Hopper-v5", {}, EnvShape(11, 3, None, 1000), False),
        ("toy_envs:Counter-v0", {"max_episode_steps": 4}, EnvShape(1, 1, (2,), 4), False),
        ("toy_envs:DeclaredUnseeded-v0", {}, EnvShape(1, 1, (2,), 5), False),
    ],
)
def test_describe(env_id, kwargs, shape, tensor):
    info = describe(env_id, kwargs)
    assert (info.shape, info.tensor) == (shape, tensor)


@pytest.mark.parametrize(
    ("env_id", "kwargs", "words"),
    [
        ("CartPol-v1", {}, "Did you mean 'CartPole-v1'"),
        ("CartPole", {}, "Did you mean 'CartPole-v1'"),
        ("hopper", {}, "Did you mean 'Hopper-v5'"),
        ("LunarLander-v2", {}, "Did you mean 'LunarLander-v3'"),
        ("Point", {}, "Did you mean 'Point-v0'"),
        ("Hopper-v3", {}, "Did you mean 'Hopper-v5'"),
        ("toy_envs:Countr-v0", {}, "Did you mean 'toy_envs:Counter-v0'"),
        ("absent_module:Task-v0", {}, "Cannot import 'absent_module'"),
        ("", {}, "Unknown environment"),
        ("Point-v0", {"start_sd": 1}, "no kwarg 'start_sd'. Did you mean 'start_std'"),
        ("CartPole-v1", {"max_steps": 1}, "Did you mean 'max_episode_steps'"),
        ("Hopper-v5", {"ctrl_cost": 1}, "Did you mean 'ctrl_cost_weight'"),
        ("Point-v0", {"start_std": -1}, "start_std must be"),
        ("Pendulum-v1", {"g": "moon"}, "g must be a finite number, not 'moon'"),
        ("Pendulum-v1", {"g": float("nan")}, "g must be a finite number"),
        ("MountainCar-v0", {"goal_velocity": None}, "goal_velocity must be a finite number"),
        ("FrozenLake-v1", {"is_slippery": "no"}, "is_slippery must be true or false"),
        ("FrozenLake-v1", {"map_name": "5x5"}, "Use '4x4', '8x8'"),
        ("FrozenLake-v1", {"map_name": None}, "Use '4x4', '8x8'"),
        ("FrozenLake-v1", {"success_rate": 2}, "success_rate must be"),
        ("CartPole-v1", {"max_episode_steps": 0}, "positive integer"),
        ("CartPole-v1", {"max_episode_steps": 2.5}, "positive integer"),
        ("CartPole-v1", {"render_mode": "human"}, "window"),
        ("LunarLander-v3", {"enable_wind": True, "wind_power": "gale"}, "wind_power='gale'"),
        ("toy_envs:Spaces-v0", {"actions": "dict"}, "action space Dict(Discrete)"),
        ("toy_envs:Spaces-v0", {"observations": "sequence"}, "observation space Tuple(Discrete, Sequence)"),
        ("toy_envs:Unseeded-v0", {}, "different episodes for one seed"),
    ],
)
def test_refusals(env_id, kwargs, words):
    with pytest.raises(UserError) as refusal:
        describe(env_id, kwargs)
    assert words in str(refusal.value)
    assert len(str(refusal.value).splitlines()) <= 2


@pytest.mark.parametrize(("env_id", "module"), [("Ant-v5", "mujoco"), ("LunarLander-v3", "Box2D")])
def test_a_missing_extra_is_named(env_id, module, tmp_path):
    code = f"import sys; sys.modules['{module}'] = None; import trpo_lab.envs.trial as trial"
    result = python(f"{code}; trial.describe('{env_id}', {{}})", tmp_path)
    assert result.stderr.splitlines()[-1].endswith(f'pip install ".[{module.lower()}]"')


def test_describing_is_silent_leaves_no_file_and_needs_no_torch(tmp_path):
    code = """
import sys
sys.modules["torch"] = None
from trpo_lab.envs.trial import describe
for env_id in ("HalfCheetah-v5", "Hopper-v4", "CartPole-v0", "LunarLander-v3", "Point-v0"):
    describe(env_id, {})
"""
    result = python(code, tmp_path)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert not list(tmp_path.iterdir())


def test_an_unstable_simulation_warns_and_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    robot = make_gymnasium("Hopper-v5", {}).unwrapped
    robot.data.qvel[0] = 1e30
    with pytest.warns(RuntimeWarning, match="unstable"):
        mujoco.mj_step(robot.model, robot.data)
    assert not list(tmp_path.iterdir())


def test_mujocos_profiler_is_off():
    robot = make_gymnasium("Hopper-v5", {}).unwrapped
    mujoco.mj_step(robot.model, robot.data, 10)
    assert robot.data.timer[0].number == 10
    assert robot.data.timer[0].duration == 0


def test_a_users_modules_are_found_in_the_working_directory(tmp_path, monkeypatch):
    (tmp_path / "own_task.py").write_text("from toy_envs import Counter\nclass Task(Counter): pass")
    (tmp_path / "own_ids.py").write_text("import gymnasium\ngymnasium.register('Own-v0', 'own_task:Task')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    assert describe("own_ids:Own-v0", {}).shape == EnvShape(1, 1, (2,), None)
    del gymnasium.registry["Own-v0"]


def test_rendering():
    with make_gymnasium("CartPole-v1", {}, "rgb_array") as env:
        env.reset(seed=0)
        assert env.render().shape == (400, 600, 3)
