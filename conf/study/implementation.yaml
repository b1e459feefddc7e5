question: Do the code-level details matter more than the choice between PPO and TRPO?
environments: [Hopper-v5, Walker2d-v5]
seeds: {until: decided, max: 20}
score: final

# The four methods of Engstrom et al. 2020. Each has the step sizes that they found, so none is tuned here.
arms:
  ppo: {settings: {recipe: ppo}}
  ppo_m: {settings: {recipe: ppo_m}}
  trpo: {settings: {recipe: trpo}}
  trpo_plus: {settings: {recipe: trpo_plus}}

# The details matter more than the algorithm if either algorithm with them beats the other without them: the
# last two claims. All go by rank, since the leads that the paper found are too small for 20 seeds' means.
claims:
  details_help_ppo:
    text: The code-level details improve PPO.
    kind: beats
    a: ppo
    b: ppo_m
    metric: final
    by: rank
    margin: 0.1
  details_help_trpo:
    text: The code-level details improve TRPO.
    kind: beats
    a: trpo_plus
    b: trpo
    metric: final
    by: rank
    margin: 0.1
  details_outweigh_ppo:
    text: TRPO with the details beats PPO without them.
    kind: beats
    a: trpo_plus
    b: ppo_m
    metric: final
    by: rank
    margin: 0.1
  details_outweigh_trpo:
    text: PPO with the details beats TRPO without them.
    kind: beats
    a: ppo
    b: trpo
    metric: final
    by: rank
    margin: 0.1
