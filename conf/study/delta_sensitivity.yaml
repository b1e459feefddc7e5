question: Is TRPO insensitive to the radius Δ, so that a poor setting still does not do badly?
environments: [CartPole-v1, Acrobot-v1, Pendulum-v1]
seeds: {until: decided, max: 200}
score: final
tuning: {seeds: 10, points: 9, decades: 2, score: mean}
sensitivity: {points: 9, decades: 2}

arms:
  natural: {settings: {variant: trpo, solver: natural}, tune: delta, vary: delta}
  textbook: {settings: {recipe: textbook}, tune: delta, vary: delta}
  # These have no radius. Their learning rate sets the size of a step, as Δ does for TRPO.
  pg: {settings: {variant: pg}, tune: lr, vary: lr}
  reinforce: {settings: {recipe: textbook, variant: pg}, tune: lr, vary: lr}

claims:
  textbook_insensitive:
    text: Textbook TRPO is insensitive to Δ.
    kind: insensitive
    arm: textbook
    metric: final
    margin: 0.1
  textbook_vs_reinforce:
    text: Textbook TRPO is less sensitive to Δ than REINFORCE is to its learning rate.
    kind: less_sensitive
    a: textbook
    b: reinforce
    metric: final
    margin: 0.1
  natural_insensitive:
    text: TRPO with the natural solver is insensitive to Δ.
    kind: insensitive
    arm: natural
    metric: final
    margin: 0.1
  natural_vs_pg:
    text: TRPO with the natural solver is less sensitive to Δ than the policy gradient is to its learning rate.
    kind: less_sensitive
    a: natural
    b: pg
    metric: final
    margin: 0.1
