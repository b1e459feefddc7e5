question: Does TRPO reach the policy gradient's performance with less experience?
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
  textbook_sooner:
    text: Textbook TRPO reaches REINFORCE's final performance with less experience.
    kind: beats
    a: textbook
    b: reinforce
    metric: steps
    by: rank
    margin: 0.1
  natural_sooner:
    text: TRPO reaches the policy gradient's final performance with less experience.
    kind: beats
    a: natural
    b: pg
    metric: steps
    by: rank
    margin: 0.1
