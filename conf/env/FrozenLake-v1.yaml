# @package _global_
env: {floor: 0, reference: 0.74}
steps: 200000
normalize: {observations: false, rewards: false}
# On one-hot inputs, a spread layer's biases drown the state, and only a natural gradient in KL still learns.
policy: {init: plain}
