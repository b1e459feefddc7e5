# @package _global_
variant:
  target: trpo_lab.core.updates.clip:clip
  reads: [constraint, lr, optimizer]
  steps: 10
  max_norm: 0.5
lr: 0.0005
