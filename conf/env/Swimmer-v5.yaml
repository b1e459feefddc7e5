# @package _global_
env: {floor: 0, reference: 360}
steps: 1000000
gamma: 0.9999
gae_lambda: 0.995
rollout: {envs: 2, steps: 1000}
policy: {init: plain}
critic: {lr: 0.001, epochs: 10, minibatch: 256}
solver: {fisher_fraction: 0.5}
