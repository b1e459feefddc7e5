# @package _global_
critic: {lr: 0.00025}
lr: 0.0003
