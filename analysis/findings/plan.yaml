# What is run for each finding. The claims and margins are in conf/study/.
#
# A pilot on `pilot` seeds sizes the one confirming run. That gets as many new seeds as the pilot's hardest
# inconclusive claim asks for: at least `least`, and at most `most`, which is what two cores afford.

# These four share runs, which one experiment holds only once.
lr_sensitivity: &grid
  overrides: {experiment: textbook-claims}
  pilot: 3
  least: 20
  most: 20
delta_sensitivity: *grid
stability: &pair
  overrides: {experiment: textbook-claims}
  pilot: 5
  least: 20
  most: 50
sample_efficiency: *pair

kl_vs_l2: &modern
  overrides: {}
  pilot: 5
  least: 20
  most: 50
schedule: *modern
variants: *modern
trust: {overrides: {}, pilot: 5, least: 20, most: 40}

# The first 30 iterations of a million-step task. The presets' references belong to the whole million, and
# would make a margin of 0.1 as large as all that is learned by then.
kl_vs_l2/mujoco: &mujoco
  overrides: &short
    env: Hopper-v5,HalfCheetah-v5
    steps: 61440
    env.reference: 1000
    eval.episodes: 5
    study.tuning.points: 5
  pilot: 3
  least: 10
  most: 16
variants/mujoco: *mujoco
lr_sensitivity/mujoco:
  overrides: {<<: *short, study.sensitivity.points: 3, study.sensitivity.decades: 1}
  pilot: 3
  least: 10
  most: 10
