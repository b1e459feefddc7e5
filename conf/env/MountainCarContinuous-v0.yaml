# @package _global_
env: {floor: -100, reference: 95}
steps: 200000
