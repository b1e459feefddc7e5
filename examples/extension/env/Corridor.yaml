# @package _global_
env: {id: "corridor:Corridor-v0", floor: -50, reference: -5}
steps: 10000
rollout: {envs: 4, steps: 128}
