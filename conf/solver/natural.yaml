target: trpo_lab.core.updates.natural:natural
reads: [constraint]
cg_steps: 10
damping: 0.1
fisher_fraction: 0.25
backtracks: 10
shrink: 0.8
_settings_:
  cg_steps: {type: int, range: "[1, 100000]", means: Conjugate-gradient steps}
  damping: {type: float, range: "[0, 1e12]", means: Added to the Fisher matrix's diagonal}
  fisher_fraction: {type: float, range: "(0, 1]", means: The share of the batch in a Fisher product}
  backtracks: {type: int, range: "[0, 1000]", means: The most times that the step is shrunk}
  shrink: {type: float, range: "(0, 1)", means: The factor of each backtrack}
