# @package _global_
delta: 0.06
