# @package _global_
solver:
  target: trpo_lab.core.updates.projected:projected
  reads: [constraint, lr, optimizer]
  steps: 10
lr: 0.001
