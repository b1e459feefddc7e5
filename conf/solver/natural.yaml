target: trpo_lab.core.updates.natural:natural
reads: [constraint]
cg_steps: 10
damping: 0.1
fisher_fraction: 0.25
backtracks: 10
shrink: 0.8
