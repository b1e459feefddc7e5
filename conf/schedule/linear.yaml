target: trpo_lab.core.schedules:linear
final_fraction: 0.1
