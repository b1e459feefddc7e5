# @package _global_
# CartPole without its velocities, which only a policy with memory can balance.
env:
  id: CartPole-v1
  wrappers: [{target: "wrappers:Keep", entries: [0, 2]}]
  floor: 0
  reference: 500
steps: 100000
rollout: {envs: 8, steps: 128, sequence: 16}
policy: {model: gru, hidden: [32, 32]}
critic: {model: gru, hidden: [32, 32], minibatch: 256}
solver: {fisher_fraction: 1.0}
