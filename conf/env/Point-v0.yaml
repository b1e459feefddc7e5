# @package _global_
env: {floor: -10000, reference: 0}
steps: 200000
policy: {hidden: []}
normalize: {observations: false}
