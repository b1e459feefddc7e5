question: Does shrinking Δ over a run beat holding it constant?
environments: [CartPole-v1, Acrobot-v1, Pendulum-v1]
seeds: {until: decided, max: 200}
score: final
tuning: {seeds: 10, points: 9, decades: 2, score: mean}

arms:
  constant: {settings: {variant: trpo, solver: natural, schedule: constant}, tune: delta}
  linear: {settings: {variant: trpo, solver: natural, schedule: linear}, tune: delta}
  exponential: {settings: {variant: trpo, solver: natural, schedule: exponential}, tune: delta}
  adaptive: {settings: {variant: trpo, solver: natural, schedule: adaptive}, tune: delta}

claims:
  linear_beats_constant:
    text: Shrinking Δ linearly beats holding it constant.
    kind: beats
    a: linear
    b: constant
    metric: final
    by: mean
    margin: 0.1
  exponential_beats_constant:
    text: Shrinking Δ exponentially beats holding it constant.
    kind: beats
    a: exponential
    b: constant
    metric: final
    by: mean
    margin: 0.1
  adaptive_beats_constant:
    text: Shrinking Δ when the return stalls beats holding it constant.
    kind: beats
    a: adaptive
    b: constant
    metric: final
    by: mean
    margin: 0.1
