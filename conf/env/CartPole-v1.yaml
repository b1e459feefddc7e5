# @package _global_
env: {floor: 0, reference: 500}
steps: 100000
