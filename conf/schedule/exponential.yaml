target: trpo_lab.core.schedules:exponential
final_fraction: 0.1
