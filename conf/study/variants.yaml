question: What do the first-order variants save, and what do they give up?
environments: [CartPole-v1, Acrobot-v1, Pendulum-v1]
seeds: {until: decided, max: 200}
score: mean
tuning: {seeds: 10, points: 9, decades: 2, score: mean}

# Each arm tunes the setting that sets the size of its steps.
arms:
  trpo: {settings: {variant: trpo, solver: natural}, tune: delta}
  clip: {settings: {variant: clip}, tune: lr}
  penalty: {settings: {variant: penalty}, tune: lr}

# The mean score still tells methods apart on a task that all of them solve.
claims:
  clip_is_cheaper:
    text: An update of clip is cheaper than one of trpo.
    kind: beats
    a: clip
    b: trpo
    metric: passes
    by: rank
    margin: 0.1
  clip_gives_up_performance:
    text: The variant clip gives up some performance against trpo.
    kind: beats
    a: trpo
    b: clip
    metric: mean
    by: mean
    margin: 0.1
  penalty_wins_somewhere:
    text: The variant penalty is better than trpo on some tasks.
    kind: beats
    a: penalty
    b: trpo
    metric: mean
    by: mean
    margin: 0.1
    where: some
