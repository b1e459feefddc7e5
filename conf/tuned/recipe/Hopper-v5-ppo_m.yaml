# @package _global_
critic: {lr: 0.0004}
lr: 0.00017
