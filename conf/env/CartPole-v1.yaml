# @package _global_
env: {floor: 0, reference: 500}
steps: 100000
gae_lambda: 0.98
