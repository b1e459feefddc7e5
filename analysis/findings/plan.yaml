# Each finding's folder, and the overrides with which scripts/findings/publish.py runs its study.
# The claims, margins and limits on seeds are in conf/study/.

# These four share runs, which one experiment holds only once.
lr_sensitivity: &textbook {experiment: textbook-claims}
delta_sensitivity: *textbook
stability: *textbook
sample_efficiency: *textbook

kl_vs_l2: {}
schedule: {}
variants: {}
trust: {}
implementation: {}

# The first 30 iterations of a million-step task. The presets' references belong to the whole million, and
# would make a margin of 0.1 as large as all that is learned by then.
kl_vs_l2/mujoco: &mujoco
  env: Hopper-v5,HalfCheetah-v5
  steps: 61440
  env.reference: 1000
  eval.episodes: 5
  study.tuning.points: 5
  study.seeds.max: 16
variants/mujoco: *mujoco
lr_sensitivity/mujoco: {<<: *mujoco, study.sensitivity.points: 3, study.sensitivity.decades: 1, study.seeds.max: 10}
