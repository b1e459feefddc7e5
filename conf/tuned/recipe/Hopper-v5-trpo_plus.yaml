# @package _global_
critic: {lr: 0.0002}
delta: 0.04
schedule: {final_fraction: 1.75}
