target: trpo_lab.core.schedules:linear
final_fraction: 0.1
_settings_:
  final_fraction: {type: float, range: "[0, 1000]", means: The share of Δ at the end}
