# @package _global_
constraint:
  target: box_region:Box
  ignores: [solver.cg_steps, solver.damping, solver.fisher_fraction]
delta: 0.01
