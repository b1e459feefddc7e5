# @package _global_
solver:
  target: trpo_lab.core.updates.lagrangian:lagrangian
  reads: [constraint, lr, optimizer]
  steps: 10
  multiplier_lr: 0.3
lr: 0.001
