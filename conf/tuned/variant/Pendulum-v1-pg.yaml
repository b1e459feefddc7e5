# @package _global_
# It takes one gradient step an iteration, so it needs more iterations than the preset's batch gives.
lr: 0.002
rollout: {steps: 64}
critic: {minibatch: 128}
