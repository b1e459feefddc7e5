# @package _global_
env: {floor: -100, reference: 4000}
steps: 1000000
gamma: 0.98
gae_lambda: 0.9
rollout: {envs: 8, steps: 256}
policy: {log_std: -1.3}
critic: {lr: 0.0005, epochs: 10, minibatch: 256}
solver: {fisher_fraction: 1.0, cg_steps: 15, damping: 0.5}
