target: halving:halving
stages: 3
