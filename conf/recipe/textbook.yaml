# @package _global_
# The method as it is first taught: one whole episode an iteration, its raw returns, nothing else.
defaults:
  - override /solver: projected
  - override /constraint: l2
  - override /schedule: linear

advantage: returns
optimizer: sgd
lr: 0.0015
delta: 0.015
solver: {steps: 2}
policy: {init: plain}
rollout: {envs: 1}
normalize: {observations: false, rewards: false, advantages: false}
stop: {patience: 500}
