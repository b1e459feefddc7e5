target: trpo_lab.core.schedules:cosine
final_fraction: 0.1
