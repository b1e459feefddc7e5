question: Does a KL region learn better than a ball, and is the ball cheaper to solve?
environments: [CartPole-v1, Acrobot-v1, Pendulum-v1]
seeds: {until: decided, max: 200}
score: mean
tuning: {seeds: 10, points: 9, decades: 2, score: mean}

arms:
  natural_kl: {settings: {variant: trpo, solver: natural, constraint: kl}, tune: delta}
  natural_l2: {settings: {variant: trpo, solver: natural, constraint: l2}, tune: delta}
  projected_kl: {settings: {variant: trpo, solver: projected, constraint: kl}, tune: delta}
  projected_l2: {settings: {variant: trpo, solver: projected, constraint: l2}, tune: delta}
  lagrangian_kl: {settings: {variant: trpo, solver: lagrangian, constraint: kl}, tune: delta}
  lagrangian_l2: {settings: {variant: trpo, solver: lagrangian, constraint: l2}, tune: delta}

# The mean score still tells methods apart on a task that all of them solve.
claims:
  natural_kl_learns_better:
    text: With the natural solver, a KL region learns better than a ball.
    kind: beats
    a: natural_kl
    b: natural_l2
    metric: mean
    by: mean
    margin: 0.1
  natural_ball_is_cheaper:
    text: With the natural solver, the ball is cheaper to solve.
    kind: beats
    a: natural_l2
    b: natural_kl
    metric: passes
    by: rank
    margin: 0.1
  projected_kl_learns_better:
    text: With the projected solver, a KL region learns better than a ball.
    kind: beats
    a: projected_kl
    b: projected_l2
    metric: mean
    by: mean
    margin: 0.1
  projected_ball_is_cheaper:
    text: With the projected solver, the ball is cheaper to solve.
    kind: beats
    a: projected_l2
    b: projected_kl
    metric: passes
    by: rank
    margin: 0.1
  lagrangian_kl_learns_better:
    text: With the Lagrangian solver, a KL region learns better than a ball.
    kind: beats
    a: lagrangian_kl
    b: lagrangian_l2
    metric: mean
    by: mean
    margin: 0.1
  lagrangian_ball_is_cheaper:
    text: With the Lagrangian solver, the ball is cheaper to solve.
    kind: beats
    a: lagrangian_l2
    b: lagrangian_kl
    metric: passes
    by: rank
    margin: 0.1
