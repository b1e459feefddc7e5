# @package _global_
env: {floor: -1600, reference: -140}
steps: 100000
gamma: 0.95
