# @package _global_
variant:
  target: trpo_lab.core.updates.ppo:ppo
  reads: [lr, optimizer]
  epochs: 5
  minibatch: 256
  epsilon: 0.2
  _settings_:
    epochs: {type: int, range: "[1, 100000]", means: Passes over the batch}
    minibatch: {type: int, range: "[1, inf)", means: Samples a gradient step}
    epsilon: {type: float, range: "[1e-12, 1e12]", means: The ratio is clipped to 1 ± this}
lr: 0.001
