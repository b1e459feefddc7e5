# @package _global_
constraint:
  target: trpo_lab.core.regions:L2Ball
  # The ball's curvature is the identity, so there is nothing to solve.
  ignores: [solver.cg_steps, solver.damping, solver.fisher_fraction]
delta: 0.2
