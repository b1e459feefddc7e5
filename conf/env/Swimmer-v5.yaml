# @package _global_
env: {floor: 0, reference: 360}
steps: 1000000
gamma: 0.9999
