"""Times stepping alone, beside Gymnasium's vector environment, bare MuJoCo and, if installed, envpool.

    python benchmarks/stepping.py [--copies 2 16] [--envs Hopper-v5 CartPole-v1]

All take the same random actions. They run in turn, several rounds over, and each keeps its best CPU time.
"""

import argparse
import importlib.util
import time
from collections.abc import Callable

import gymnasium
import numpy as np
import torch
from rich.console import Console
from rich.table import Table

from trpo_lab.envs.factory import make_env
from trpo_lab.envs.interface import BatchedEnv
from trpo_lab.envs.programs.registry import PROGRAMS
from trpo_lab.envs.trial import describe, make_gymnasium

type Job = Callable[[], int]
"""Takes every action once, and returns how many environment steps that made."""


def started(env_id: str, copies: int) -> BatchedEnv:
    env = make_env(env_id, {}, np.arange(copies, dtype=np.uint64)[None])
    env.reset()
    return env


def ours(env_id: str, actions: np.ndarray) -> Job:
    env, tensors = started(env_id, actions.shape[1]), torch.as_tensor(actions[:, None]).unbind()

    def job() -> int:
        for action in tensors:
            env.step(action)
        return actions[..., 0].size

    return job


def vector_env(env_id: str, actions: np.ndarray) -> Job:
    env = gymnasium.vector.SyncVectorEnv(
        [lambda: make_gymnasium(env_id, {})] * actions.shape[1],
        autoreset_mode=gymnasium.vector.AutoresetMode.SAME_STEP,
    )
    env.reset(seed=0)
    set_profiler(env_id, on=True)
    return foreign_job(env, actions, spends_a_step_on_reset=False)


def envpool_env(env_id: str, actions: np.ndarray) -> Job:
    import envpool

    env = envpool.make_gymnasium(env_id, num_envs=actions.shape[1], num_threads=1, seed=0)
    env.reset()
    return foreign_job(env, actions, spends_a_step_on_reset=True)


def foreign_job(env: gymnasium.vector.VectorEnv, actions: np.ndarray, spends_a_step_on_reset: bool) -> Job:
    shaped = actions[..., 0] if actions.dtype == np.int64 else actions

    def job() -> int:
        endings = [env.step(action)[2:4] for action in shaped]
        return actions[..., 0].size - spends_a_step_on_reset * int(np.any(endings, axis=1).sum())

    return job


def bare(env_id: str, actions: np.ndarray, profiler: bool) -> Job:
    """`mj_step` and nothing else, through the very states that our copies pass: contacts set the cost."""
    import mujoco

    robot = make_gymnasium(env_id, {}).unwrapped
    model, data, substeps, control = robot.model, robot.data, robot.frame_skip, robot.data.ctrl
    episodes = recorded_episodes(env_id, actions)
    set_profiler(env_id, on=profiler)

    def job() -> int:
        for first, controls in episodes:
            mujoco.mj_resetData(model, data)
            data.qpos, data.qvel = first[: model.nq], first[model.nq : model.nq + model.nv]
            for action in controls:
                control[:] = action
                mujoco.mj_step(model, data, substeps)
        return actions[..., 0].size

    return job


def recorded_episodes(env_id: str, actions: np.ndarray) -> list[tuple[np.ndarray, list[np.ndarray]]]:
    """Each episode's first state and actions."""
    copies = actions.shape[1]
    env, fresh = started(env_id, copies), np.ones(copies, dtype=bool)
    episodes: list[list[tuple[np.ndarray, list[np.ndarray]]]] = [[] for _ in range(copies)]
    for action in actions:
        for copy, state in enumerate(env.state()["variables"][0].numpy()):
            if fresh[copy]:
                episodes[copy].append((state, []))
            episodes[copy][-1][1].append(action[copy].astype(np.float64))
        step = env.step(torch.as_tensor(action[None]))
        fresh = (step.terminated | step.truncated)[0].numpy()
    return [episode for own in episodes for episode in own]


def set_profiler(env_id: str, on: bool) -> None:
    """Building our environments turns the profiler off. A peer gets it as MuJoCo ships it: on."""
    if on and not PROGRAMS[env_id].on_device:
        import mujoco

        mujoco.set_mjcb_time(None)


def measure(env_id: str, copies: int, steps: int, rounds: int) -> dict[str, float]:
    """Environment steps a CPU second."""
    shape, rng = describe(env_id, {}).shape, np.random.default_rng(0)
    size = (steps, copies, shape.action_size)
    actions = (
        rng.integers(shape.choices, size=size) if shape.choices else np.float32(rng.uniform(-1, 1, size))
    )
    builders = {"ours": ours, "Gymnasium": vector_env}
    if not PROGRAMS[env_id].on_device:
        builders["bare"] = lambda *task: bare(*task, profiler=True)
        builders["bare, no profiler"] = lambda *task: bare(*task, profiler=False)
        if importlib.util.find_spec("envpool"):
            builders["envpool"] = envpool_env
    best = dict.fromkeys(builders, 0.0)
    for _ in range(rounds):
        for name, build in builders.items():
            job = build(env_id, actions)
            began = time.process_time()
            best[name] = max(best[name], job() / (time.process_time() - began))
    return best


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--envs", nargs="+", choices=PROGRAMS, default=list(PROGRAMS), metavar="ID")
    parser.add_argument("--copies", nargs="+", type=int, default=[16], help="runs × copies of each")
    parser.add_argument("--steps", type=int, default=200, help="steps of each copy in a round")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    torch.set_num_threads(1)

    peers = ["Gymnasium", "bare", "bare, no profiler", "envpool"]
    table = Table("environment", "copies", "steps/s", *(f"× {peer}" for peer in peers))
    for env_id in options.envs:
        for copies in options.copies:
            speeds = measure(env_id, copies, options.steps, options.rounds)
            ratios = (f"{speeds['ours'] / speeds[peer]:.2f}" if peer in speeds else "" for peer in peers)
            table.add_row(env_id, str(copies), f"{speeds['ours']:,.0f}", *ratios)
    Console(width=110).print(table)


if __name__ == "__main__":
    main()
