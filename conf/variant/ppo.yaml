# @package _global_
variant:
  target: trpo_lab.core.updates.ppo:ppo
  reads: [lr, optimizer]
  epochs: 5
  minibatch: 256
  epsilon: 0.2
lr: 0.001
