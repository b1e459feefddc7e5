# @package _global_
variant:
  target: trpo_lab.core.updates.penalty:penalty
  reads: [constraint, lr, optimizer]
  steps: 10
  beta: 1.0
  adaptive: true
lr: 0.001
