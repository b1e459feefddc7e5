# @package _global_
env: {floor: -200, reference: -100}
steps: 500000
