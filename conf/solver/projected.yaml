# @package _global_
solver:
  target: trpo_lab.core.updates.projected:projected
  reads: [constraint, lr, optimizer]
  steps: 10
  _settings_:
    steps: {type: int, range: "[1, 100000]", means: Gradient steps an update}
lr: 0.001
