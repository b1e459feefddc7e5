# @package _global_
env: {floor: 0, reference: 5000}
steps: 1000000
