# @package _global_
env: {floor: -100, reference: 95}
steps: 100000
gamma: 0.999
policy: {log_std: 0.5}
