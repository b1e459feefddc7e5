# @package _global_
env: {floor: 0, reference: 5000}
steps: 1000000
gamma: 0.995
rollout: {envs: 8, steps: 512}
policy: {log_std: -0.5}
critic: {lr: 0.001, epochs: 10, minibatch: 256}
solver: {fisher_fraction: 1.0, cg_steps: 15}
