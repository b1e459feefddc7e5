question: Does every kind of claim survive an export?
environments: [FrozenLake-v1]
seeds: {until: decided, max: 15}
settings:
  steps: 2400
  env.kwargs.is_slippery: false
  env.floor: 0
  env.reference: 1
  rollout.envs: 4
  rollout.steps: 50
  policy.hidden: [8]
  critic.hidden: [8]
  critic.epochs: 1
  eval.episodes: 2
tuning: {points: 3, decades: 1}
sensitivity: {points: 3, decades: 1}
arms:
  trpo: {settings: {delta: 0.1}, tune: delta, vary: delta}
  pg: {settings: {variant: pg, lr: 0.03}, vary: lr}
  probed: {settings: {delta: 0.05, probe: trust}, vary: lr}
claims:
  faster: {kind: beats, a: trpo, b: pg, metric: mean, by: mean}
  ends_higher: {kind: beats, a: trpo, b: pg, by: rank, where: some}
  steadier: {kind: beats, a: trpo, b: probed, metric: swing}
  falls_less: {kind: beats, a: trpo, b: probed, metric: drawdown}
  sooner: {kind: beats, a: trpo, b: probed, metric: steps}
  cheaper: {kind: beats, a: pg, b: trpo, metric: passes}
  calmer: {kind: beats, a: probed, b: trpo, metric: update/kl, score: mean, better: lower}
  flat: {kind: insensitive, arm: trpo, metric: mean}
  unread: {kind: insensitive, arm: probed}
  flatter: {kind: less_sensitive, a: trpo, b: pg, metric: mean}
  tracks: {kind: tracks, arm: probed, at: 1, band: [0.75, 1.25], expect: inside}
