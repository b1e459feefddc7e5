# @package _global_
env: {floor: -200, reference: -100}
steps: 200000
gae_lambda: 0.98
