# Later entries win, and the command line wins over all. docs/configuration.md explains every key.
defaults:
  - _self_
  - constraint: kl
  - schedule: linear
  - solver: natural
  - variant: trpo
  - optional env: CartPole-v1
  - optional tuned/constraint: ${env}-${constraint}
  - optional tuned/variant: ${env}-${variant}
  - recipe: null
  - probe: null
  - study: null
  - override hydra/sweeper: population
  - override hydra/launcher: population
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

seed: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]

env:
  id: ${hydra:runtime.choices.env}
  kwargs: {}
  wrappers: []
  info: []
  floor: null
  reference: null

steps: 1000000
lr: 0.001
lr_final_fraction: 1.0
max_grad_norm: null
optimizer: adam
advantage: gae
gamma: 0.99
gae_lambda: 0.95
entropy: 0.0

rollout: {envs: 16, steps: 128, sequence: 32}
normalize:
  observations: true
  observation_limit: 10.0
  rewards: true
  reward_limit: null
  advantages: true
  actions: true
policy: {model: mlp, hidden: [64, 64], activation: tanh, init: spread, log_std: 0.0, masks: true}
critic:
  model: mlp
  hidden: [64, 64]
  activation: tanh
  init: spread
  lr: 0.003
  lr_final_fraction: 1.0
  max_grad_norm: null
  clip: null
  epochs: 5
  minibatch: 512
eval: {episodes: 20, every: null, max_steps: 10000}
stop: {patience: null}

experiment: null
workers: null
executor: local
slurm: {time: 240, mem: 4G}
device: cpu
report: true
dry_run: false
store_diff: false
checkpoint_seconds: 10
keep_state: true

hydra:
  mode: MULTIRUN
  # Before another sweeper or launcher can write the config down.
  callbacks:
    secrets: {_target_: trpo_lab.cli.concealment.ConcealSecrets}
  output_subdir: null
  job:
    name: trpo-lab
  sweep:
    dir: multirun/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
  help:
    app_name: trpo-lab run
    header: |
      Train every combination of the overrides, log to MLflow and write a report.

        trpo-lab run -m variant=trpo,clip,penalty
        trpo-lab run -m constraint=kl,l2 env=Pendulum-v1 'seed=range(20)'
        trpo-lab run study=lr_sensitivity dry_run=true
    footer: |
      `env` also takes any other Gymnasium id. `--cfg job` shows a config; `--hydra-help` lists Hydra's flags.
