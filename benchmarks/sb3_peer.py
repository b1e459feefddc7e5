"""SB3-contrib's TRPO, one single-threaded process a core. Only `learn` is timed."""

import multiprocessing
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

from gymnasium.spaces import Box
from gymnasium.wrappers import TimeLimit
from timing import CORES

from trpo_lab.envs.point_env import PointEnv


@dataclass(frozen=True)
class Setup:
    env: str
    copies: int = 16
    normalize: bool = False
    keywords: dict[str, Any] = field(
        default_factory=lambda: {"n_steps": 128, "batch_size": 512, "n_critic_updates": 5, "cg_max_steps": 10}
    )
    recurrent: bool = False

    def changed(self, **keywords: Any) -> Setup:
        return replace(self, keywords=self.keywords | keywords)


# From RL Baselines3 Zoo's hyperparams/trpo.yml, where they differ from SB3-contrib's defaults.
ZOO = {
    "CartPole-v1": Setup(
        "CartPole-v1",
        copies=2,
        keywords={
            "n_steps": 512,
            "batch_size": 512,
            "cg_damping": 1e-3,
            "gae_lambda": 0.98,
            "n_critic_updates": 20,
        },
    ),
    "Acrobot-v1": Setup("Acrobot-v1", 2, True, {"n_steps": 1024}),
    "Hopper-v5": Setup("Hopper-v5", 2, True, {"n_steps": 1024, "cg_max_steps": 25, "n_critic_updates": 20}),
}


def steps_per_second(setup: Setup, steps: int, cores: int = len(CORES)) -> float:
    """Of all `cores` together, each training one seed."""
    return sum(_in_processes(_rate, [(setup, seed, steps) for seed in range(cores)], cores))


def climb(setup: Setup, seeds: Sequence[int], ladder: Sequence[int]) -> list[list[tuple[float, float]]]:
    """For each seed and budget, the seconds so far and the score. With no schedule, one run serves all."""
    return _in_processes(_climb, [(setup, seed, ladder) for seed in seeds], len(CORES))


def _in_processes(function: Callable[..., Any], jobs: list[tuple], cores: int) -> list[Any]:
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(cores, context, _use_one_thread) as pool:
        return list(pool.map(function, *zip(*jobs, strict=True)))


def _use_one_thread() -> None:
    os.environ["OMP_NUM_THREADS"] = "1"
    import threadpoolctl
    import torch

    torch.set_num_threads(1)
    threadpoolctl.threadpool_limits(1)


def _bounded_point() -> TimeLimit:
    """SB3 refuses an unbounded action."""
    env = PointEnv()
    env.action_space = Box(-1e6, 1e6, (1,))
    return TimeLimit(env, 100)


def _model(setup: Setup, seed: int) -> Any:
    from sb3_contrib import TRPO, RecurrentPPO
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.logger import Logger
    from stable_baselines3.common.vec_env import VecNormalize

    task: Any = _bounded_point if setup.env == "Point-v0" else setup.env
    env = make_vec_env(task, setup.copies, seed=seed)
    method, policy = (RecurrentPPO, "MlpLstmPolicy") if setup.recurrent else (TRPO, "MlpPolicy")
    model = method(
        policy, VecNormalize(env) if setup.normalize else env, seed=seed, device="cpu", **setup.keywords
    )
    model.set_logger(Logger(None, []))
    return model


def _learn(model: Any, until: int) -> float:
    started = time.perf_counter()
    model.learn(max(0, until - model.num_timesteps), reset_num_timesteps=False)
    return time.perf_counter() - started


def _rate(setup: Setup, seed: int, steps: int) -> float:
    model = _model(setup, seed)
    seconds = _learn(model, steps)
    return model.num_timesteps / seconds


def _climb(setup: Setup, seed: int, ladder: Sequence[int]) -> list[tuple[float, float]]:
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.evaluation import evaluate_policy
    from stable_baselines3.common.vec_env import VecNormalize, sync_envs_normalization

    model, seconds, rungs = _model(setup, seed), 0.0, []
    env: Any = make_vec_env(setup.env, 20, seed=seed + 10**6)
    if setup.normalize:
        env = VecNormalize(env, training=False, norm_reward=False)
    for budget in ladder:
        seconds += _learn(model, budget)
        if setup.normalize:
            sync_envs_normalization(model.env, env)
        rungs.append((seconds, float(evaluate_policy(model, env, n_eval_episodes=20)[0])))
    return rungs
