# @package _global_
variant:
  target: trpo_lab.core.updates.clip:clip
  reads: [constraint, lr, optimizer]
  steps: 10
  max_norm: 0.5
  _settings_:
    steps: {type: int, range: "[1, 100000]", means: The most gradient steps an update}
    max_norm: {type: float, range: "[1e-12, 1e12]", means: The gradient's norm is clipped to this}
lr: 0.0005
