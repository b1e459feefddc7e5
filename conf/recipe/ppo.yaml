# @package _global_
# PPO with the code-level details, after Engstrom et al. 2020.
defaults:
  - override /variant: ppo

steps: 999424
gamma: 0.99
gae_lambda: 0.95
rollout: {envs: 1, steps: 2048}
policy: {init: plain, log_std: 0.0}
normalize: {observations: true, observation_limit: 10, rewards: true, reward_limit: 10}
critic:
  lr: "${oc.select:recipe.${env.id}.critic_lr,0.0003}"
  init: plain
  epochs: 10
  minibatch: 64
  lr_final_fraction: 0.0
  clip: 0.2
variant: {epochs: 10, minibatch: 64, epsilon: 0.2}
lr: "${oc.select:recipe.${env.id}.lr,0.0004}"
lr_final_fraction: 0.0

# The step sizes above are Walker2d's. These replace them on their task.
recipe:
  Hopper-v5: {lr: 0.0003, critic_lr: 0.00025}
