# @package _global_
env: {floor: 0, reference: 0.74}
steps: 200000
normalize: {observations: false, rewards: false}
