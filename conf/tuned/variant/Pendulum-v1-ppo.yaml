# @package _global_
variant: {minibatch: 200}
