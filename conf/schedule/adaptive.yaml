target: trpo_lab.core.schedules:adaptive
final_fraction: 0.1
patience: 5
factor: 0.7
