target: trpo_lab.core.schedules:constant
