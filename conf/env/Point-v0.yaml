# @package _global_
env: {floor: -10000, reference: 0}
steps: 100000
gamma: 0.9
policy: {hidden: []}
normalize: {observations: false}
