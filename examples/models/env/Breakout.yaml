# @package _global_
# MinAtar's Breakout (Young and Tian 2019): pip install minatar
env:
  id: breakout:Breakout-v0
  floor: 0
  reference: 100
steps: 4000000
normalize: {observations: false}
rollout: {envs: 32, steps: 128}
gamma: 0.995
entropy: 0.03
lr: 0.004
max_grad_norm: 0.5
lr_final_fraction: 0.0
variant: {epochs: 3, minibatch: 512}
policy: {model: cnn, hidden: [64], activation: relu}
critic: {model: cnn, hidden: [64], activation: relu, lr: 0.002, epochs: 2, minibatch: 512}
