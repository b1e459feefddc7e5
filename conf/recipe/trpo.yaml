# @package _global_
# TRPO without the code-level details, after Engstrom et al. 2020.
defaults:
  - override /variant: trpo
  - override /schedule: constant

steps: 999424
gamma: 0.99
gae_lambda: 0.95
rollout: {envs: 1, steps: 2048}
policy: {init: xavier, log_std: 0.0}
normalize: {observations: false, rewards: false}
critic:
  lr: "${oc.select:recipe.${env.id}.critic_lr,0.0003}"
  init: xavier
  epochs: 10
  minibatch: 64
solver: {cg_steps: 10, damping: 0.1, fisher_fraction: 0.1}
delta: "${oc.select:recipe.${env.id}.delta,0.04}"

# The step sizes above are Walker2d's. These replace them on their task.
recipe:
  Hopper-v5: {delta: 0.13, critic_lr: 0.0002}
