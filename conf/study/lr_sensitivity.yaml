question: Is TRPO insensitive to the learning rate, and less sensitive than the policy gradient?
environments: [CartPole-v1, Acrobot-v1, Pendulum-v1]
seeds: {until: decided, max: 200}
score: final
tuning: {seeds: 10, points: 9, decades: 2, score: mean}
sensitivity: {points: 9, decades: 2}

arms:
  projected: {settings: {variant: trpo, solver: projected}, tune: lr, vary: lr}
  lagrangian: {settings: {variant: trpo, solver: lagrangian}, tune: lr, vary: lr}
  # This solver has no policy learning rate. The arm is here to say so; the next one varies the rate it has.
  natural: {settings: {variant: trpo, solver: natural}, vary: lr}
  natural_critic: {settings: {variant: trpo, solver: natural}, tune: critic.lr, vary: critic.lr}
  pg: {settings: {variant: pg}, tune: lr, vary: lr}
  textbook: {settings: {recipe: textbook}, tune: lr, vary: lr}
  reinforce: {settings: {recipe: textbook, variant: pg}, tune: lr, vary: lr}

claims:
  textbook_insensitive:
    text: Textbook TRPO is insensitive to the learning rate.
    kind: insensitive
    arm: textbook
    metric: final
    margin: 0.1
  textbook_vs_reinforce:
    text: Textbook TRPO is less sensitive to the learning rate than REINFORCE.
    kind: less_sensitive
    a: textbook
    b: reinforce
    metric: final
    margin: 0.1
  projected_insensitive:
    text: TRPO with the projected solver is insensitive to the learning rate.
    kind: insensitive
    arm: projected
    metric: final
    margin: 0.1
  projected_vs_pg:
    text: TRPO with the projected solver is less sensitive to the learning rate than the policy gradient.
    kind: less_sensitive
    a: projected
    b: pg
    metric: final
    margin: 0.1
  lagrangian_insensitive:
    text: TRPO with the Lagrangian solver is insensitive to the learning rate.
    kind: insensitive
    arm: lagrangian
    metric: final
    margin: 0.1
  lagrangian_vs_pg:
    text: TRPO with the Lagrangian solver is less sensitive to the learning rate than the policy gradient.
    kind: less_sensitive
    a: lagrangian
    b: pg
    metric: final
    margin: 0.1
  natural_insensitive:
    text: TRPO with the natural solver is insensitive to the policy's learning rate.
    kind: insensitive
    arm: natural
    metric: final
    margin: 0.1
  natural_critic_insensitive:
    text: TRPO with the natural solver is insensitive to the critic's learning rate.
    kind: insensitive
    arm: natural_critic
    metric: final
    margin: 0.1
