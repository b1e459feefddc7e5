# @package _global_
variant:
  target: trpo_lab.core.updates.penalty:penalty
  reads: [constraint, lr, optimizer]
  steps: 10
  beta: 1.0
  adaptive: true
  _settings_:
    steps: {type: int, range: "[1, 100000]", means: Gradient steps an update}
    beta: {type: float, range: "[0, 10000]", means: The penalty's first weight}
    adaptive: {type: bool, means: Whether the weight moves so as to bring the distance toward Δ}
lr: 0.001
