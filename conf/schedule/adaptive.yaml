target: trpo_lab.core.schedules:adaptive
final_fraction: 0.1
patience: 5
factor: 0.7
_settings_:
  final_fraction: {type: float, range: "(0, 1]", means: The least share of Δ}
  patience: {type: int, range: "[1, inf)", means: Returns that fail to beat the best before each cut}
  factor: {type: float, range: "(0, 1)", means: The factor of each cut}
