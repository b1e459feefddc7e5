# @package _global_
# PPO-M: PPO without the code-level details, after Engstrom et al. 2020.
defaults:
  - override /variant: ppo

steps: 999424
gamma: 0.99
gae_lambda: 0.95
rollout: {envs: 1, steps: 2048}
policy: {init: xavier, log_std: 0.0}
normalize: {observations: false, rewards: false}
critic:
  lr: "${oc.select:recipe.${env.id}.critic_lr,0.0002}"
  init: xavier
  epochs: 10
  minibatch: 64
variant: {epochs: 10, minibatch: 64, epsilon: 0.2}
lr: "${oc.select:recipe.${env.id}.lr,0.0001}"

# The step sizes above are Walker2d's. These replace them on their task.
recipe:
  Hopper-v5: {lr: 0.00017, critic_lr: 0.0004}
