# @package _global_
constraint:
  target: trpo_lab.core.regions:KLRegion
delta: 0.02
