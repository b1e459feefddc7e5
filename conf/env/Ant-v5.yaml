# @package _global_
env: {floor: -100, reference: 5000}
steps: 1000000
