# @package _global_
env: {floor: -300, reference: 5000}
steps: 1000000
