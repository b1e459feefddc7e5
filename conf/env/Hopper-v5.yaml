# @package _global_
env: {floor: 0, reference: 3500}
steps: 1000000
gamma: 0.997
gae_lambda: 0.97
rollout: {envs: 8, steps: 256}
critic: {lr: 0.001, epochs: 10, minibatch: 256}
solver: {fisher_fraction: 0.5}
