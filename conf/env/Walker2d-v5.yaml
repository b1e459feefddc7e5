# @package _global_
env: {floor: 0, reference: 5000}
steps: 1000000
gamma: 0.995
rollout: {envs: 8, steps: 256}
policy: {log_std: -0.8}
critic: {lr: 0.001, epochs: 10, minibatch: 256}
solver: {fisher_fraction: 0.5}
