question: Does TRPO's learning curve swing less than the policy gradient's?
environments: [CartPole-v1, Acrobot-v1, Pendulum-v1]
seeds: {until: decided, max: 200}
score: final
tuning: {seeds: 10, points: 9, decades: 2, score: mean}

arms:
  natural: {settings: {variant: trpo, solver: natural}, tune: delta}
  textbook: {settings: {recipe: textbook}, tune: delta}
  pg: {settings: {variant: pg}, tune: lr}
  reinforce: {settings: {recipe: textbook, variant: pg}, tune: lr}

claims:
  textbook_swing:
    text: Textbook TRPO's learning curve swings less than REINFORCE's.
    kind: beats
    a: textbook
    b: reinforce
    metric: swing
    by: rank
    margin: 0.1
  textbook_drawdown:
    text: Textbook TRPO falls less far from its best than REINFORCE.
    kind: beats
    a: textbook
    b: reinforce
    metric: drawdown
    by: rank
    margin: 0.1
  natural_swing:
    text: TRPO's learning curve swings less than the policy gradient's.
    kind: beats
    a: natural
    b: pg
    metric: swing
    by: rank
    margin: 0.1
  natural_drawdown:
    text: TRPO falls less far from its best than the policy gradient.
    kind: beats
    a: natural
    b: pg
    metric: drawdown
    by: rank
    margin: 0.1
