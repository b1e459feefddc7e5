# @package _global_
# PPO-M: PPO without the code-level details, after Engstrom et al. 2020. Its step sizes are Walker2d's, or in tuned/recipe the task's own.
defaults:
  - override /variant: ppo

steps: 999424
gamma: 0.99
gae_lambda: 0.95
rollout: {envs: 1, steps: 2048}
policy: {init: xavier, log_std: 0.0}
normalize: {observations: false, rewards: false}
critic: {lr: 0.0002, init: xavier, epochs: 10, minibatch: 64}
variant: {epochs: 10, minibatch: 64, epsilon: 0.2}
lr: 0.0001
