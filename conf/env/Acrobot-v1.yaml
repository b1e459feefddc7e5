# @package _global_
env: {floor: -500, reference: -80}
steps: 100000
gae_lambda: 0.9
rollout: {envs: 8}
critic: {minibatch: 256}
solver: {damping: 0.3}
