# @package _global_
solver:
  target: trpo_lab.core.updates.lagrangian:lagrangian
  reads: [constraint, lr, optimizer]
  steps: 10
  multiplier_lr: 0.3
  _settings_:
    steps: {type: int, range: "[1, 100000]", means: Gradient steps an update}
    multiplier_lr: {type: float, range: "[1e-12, 1e12]", means: The multiplier's step size}
lr: 0.001
