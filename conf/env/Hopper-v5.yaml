# @package _global_
env: {floor: 0, reference: 3500}
steps: 1000000
