# @package _global_
env: {floor: -300, reference: 5000}
steps: 1000000
rollout: {envs: 8, steps: 256}
policy: {log_std: -0.5}
critic: {lr: 0.001, epochs: 10, minibatch: 256}
