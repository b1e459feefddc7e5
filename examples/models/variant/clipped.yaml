loss: losses:clipped
epsilon: 0.2
