# @package _global_
# PPO with the code-level details, after Engstrom et al. 2020. Its step sizes are Walker2d's, or in tuned/recipe the task's own.
defaults:
  - override /variant: ppo

steps: 999424
gamma: 0.99
gae_lambda: 0.95
rollout: {envs: 1, steps: 2048}
policy: {init: plain, log_std: 0.0}
normalize: {observations: true, observation_limit: 10, rewards: true, reward_limit: 10}
critic: {lr: 0.0003, init: plain, epochs: 10, minibatch: 64, lr_final_fraction: 0.0, clip: 0.2}
variant: {epochs: 10, minibatch: 64, epsilon: 0.2}
lr: 0.0004
lr_final_fraction: 0.0
