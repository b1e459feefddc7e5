question: Is my SB3 script better than TRPO?
environments: [CartPole-v1]
seeds: {until: decided, max: 30}
settings: {steps: 20480}
arms:
  trpo: {settings: {variant: trpo}}
  sb3:
    command: ["{python}", examples/outside/sb3_ppo.py, "{seed}", "{env}", "{steps}", "{out}"]
claims:
  sb3_wins: {kind: beats, a: sb3, b: trpo, by: rank}
