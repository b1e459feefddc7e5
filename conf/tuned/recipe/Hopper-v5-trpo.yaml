# @package _global_
critic: {lr: 0.0002}
delta: 0.13
