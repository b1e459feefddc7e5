"""Stable-Baselines3's PPO, as an arm of a study: sb3_ppo.py SEED ENV STEPS OUT"""

import sys

import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

seed, env_id, steps, out = int(sys.argv[1]), sys.argv[2], int(sys.argv[3]), sys.argv[4]
env = make_vec_env(env_id, seed=seed, monitor_dir=out)
model = PPO("MlpPolicy", env, n_steps=256, seed=seed, device="cpu").learn(steps)

# As trpo-lab scores its own runs: 20 episodes of the final policy's most likely actions.
returns, _ = evaluate_policy(model, make_vec_env(env_id, seed=seed + 10**9), 20, return_episode_rewards=True)
np.savez(f"{out}/evaluations.npz", timesteps=[model.num_timesteps], results=[returns])
