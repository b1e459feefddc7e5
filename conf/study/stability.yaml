question: Does TRPO's learning curve swing less than the policy gradient's?
environments: [CartPole-v1, Acrobot-v1, Pendulum-v1]
seeds: 20
score: final
tuning: {seeds: 3, points: 9, decades: 2, score: mean}

arms:
  natural: {settings: {variant: trpo, solver: natural}, tune: delta}
  textbook: {settings: {recipe: textbook}, tune: delta}
  pg: {settings: {variant: pg}, tune: lr}
  reinforce: {settings: {recipe: textbook, variant: pg}, tune: lr}

# A curve that rises evenly changes by 0.04 of its range a window. The margin on swing is half of that.
claims:
  textbook_swing:
    text: Textbook TRPO's learning curve swings less than REINFORCE's.
    kind: beats
    a: textbook
    b: reinforce
    metric: swing
    margin: 0.02
  textbook_drawdown:
    text: Textbook TRPO falls less far from its best than REINFORCE.
    kind: beats
    a: textbook
    b: reinforce
    metric: drawdown
    margin: 0.1
  natural_swing:
    text: TRPO's learning curve swings less than the policy gradient's.
    kind: beats
    a: natural
    b: pg
    metric: swing
    margin: 0.02
  natural_drawdown:
    text: TRPO falls less far from its best than the policy gradient.
    kind: beats
    a: natural
    b: pg
    metric: drawdown
    margin: 0.1
