question: Does the surrogate's gain track the true gain inside the region, and not far outside it?
environments: [FrozenLake-v1]
seeds: {until: decided, max: 200}
score: final

arms:
  kl: {settings: {variant: trpo, solver: natural, constraint: kl, probe: trust}}
  l2: {settings: {variant: trpo, solver: natural, constraint: l2, probe: trust}}

# Trust-region methods count a step as very successful when it earns three quarters of its predicted gain.
claims:
  kl_exact_inside:
    text: At the edge of a KL region, the exact surrogate's gain tracks the true gain.
    kind: tracks
    arm: kl
    surrogate: exact
    at: 1
    expect: inside
    band: [0.75, 1.25]
  kl_exact_outside:
    text: Far outside a KL region, the exact surrogate's gain does not track the true gain.
    kind: tracks
    arm: kl
    surrogate: exact
    at: 100
    expect: outside
    band: [0.75, 1.25]
  kl_sampled_inside:
    text: At the edge of a KL region, the sampled surrogate's gain tracks the true gain.
    kind: tracks
    arm: kl
    surrogate: sampled
    at: 1
    expect: inside
    band: [0.75, 1.25]
  kl_sampled_outside:
    text: Far outside a KL region, the sampled surrogate's gain does not track the true gain.
    kind: tracks
    arm: kl
    surrogate: sampled
    at: 100
    expect: outside
    band: [0.75, 1.25]
  l2_exact_inside:
    text: At the edge of a ball, the exact surrogate's gain tracks the true gain.
    kind: tracks
    arm: l2
    surrogate: exact
    at: 1
    expect: inside
    band: [0.75, 1.25]
  l2_exact_outside:
    text: Far outside a ball, the exact surrogate's gain does not track the true gain.
    kind: tracks
    arm: l2
    surrogate: exact
    at: 100
    expect: outside
    band: [0.75, 1.25]
  l2_sampled_inside:
    text: At the edge of a ball, the sampled surrogate's gain tracks the true gain.
    kind: tracks
    arm: l2
    surrogate: sampled
    at: 1
    expect: inside
    band: [0.75, 1.25]
  l2_sampled_outside:
    text: Far outside a ball, the sampled surrogate's gain does not track the true gain.
    kind: tracks
    arm: l2
    surrogate: sampled
    at: 100
    expect: outside
    band: [0.75, 1.25]
