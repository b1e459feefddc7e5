# @package _global_
lr: 0.0005
variant: {steps: 10}
