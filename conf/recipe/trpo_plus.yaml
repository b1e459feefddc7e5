# @package _global_
# TRPO+: TRPO with the code-level details, after Engstrom et al. 2020.
defaults:
  - override /variant: trpo

steps: 999424
gamma: 0.99
gae_lambda: 0.95
rollout: {envs: 1, steps: 2048}
policy: {init: plain, log_std: 0.0}
normalize: {observations: true, observation_limit: 10, rewards: true, reward_limit: 10}
critic:
  lr: "${oc.select:recipe.${env.id}.critic_lr,0.0001}"
  init: plain
  epochs: 10
  minibatch: 64
  lr_final_fraction: 0.0
  clip: 0.2
  max_grad_norm: 1.0
solver: {cg_steps: 10, damping: 0.1, fisher_fraction: 0.1}
delta: "${oc.select:recipe.${env.id}.delta,0.07}"
schedule: {final_fraction: "${oc.select:recipe.${env.id}.final_fraction,0.5714}"}

# The step sizes above are Walker2d's. These replace them on their task.
recipe:
  Hopper-v5: {delta: 0.04, final_fraction: 1.75, critic_lr: 0.0002}
