# @package _global_
variant:
  target: trpo_lab.core.updates.pg:policy_gradient
  reads: [lr, optimizer]
lr: 0.003
