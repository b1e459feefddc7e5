# @package _global_
env: {floor: -1600, reference: -140}
steps: 100000
gamma: 0.97
gae_lambda: 0.93
# Episodes all last 200 steps, so a shorter rollout would show only one phase of them.
rollout: {envs: 6, steps: 200}
# The deviation and the learning rates were tuned in units of torque.
normalize: {actions: false}
policy: {log_std: 0.3}
critic: {minibatch: 200}
solver: {fisher_fraction: 0.5}
