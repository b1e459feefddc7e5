# @package _global_
# Pendulum without its velocity.
env:
  id: Pendulum-v1
  wrappers: [{target: "wrappers:Keep", entries: [0, 1]}]
  floor: -1600
  reference: -140
steps: 100000
gamma: 0.93
gae_lambda: 0.8
delta: 0.04
normalize: {observations: false}
rollout: {envs: 6, steps: 200, sequence: 10}
policy: {model: gru, hidden: [32, 64], log_std: -0.5}
critic: {model: gru, hidden: [32, 64], lr: 0.005, lr_final_fraction: 0.2, epochs: 8, minibatch: 200}
solver: {fisher_fraction: 1.0, cg_steps: 15, damping: 0.02}
