"""Small runs of every method, model and task that repeat on any processor.

`python tests/golden.py` prints their digests. After a change that is meant to change the bits, write that
into tests/core/golden.json.
"""

import hashlib
import json

from lab import METHODS, bits, specs, train

SMALL = {"steps": 450, "rollout.envs": 3, "rollout.steps": 50, "eval.episodes": 3}
SMALL |= {"policy.hidden": [70, 12], "critic.hidden": [9, 64], "critic.minibatch": 67}
SMALL |= {"env.kwargs.max_episode_steps": 40}
ON_ONE_TASK = [
    *({"env": env} for env in ("Acrobot-v1", "MountainCar-v0", "MountainCarContinuous-v0")),
    {"env": "Point-v0", "env.kwargs.start_std": 1.0},
    {"env": "FrozenLake-v1", "probe": "trust"},
    *({"schedule": name} for name in ("constant", "cosine", "exponential", "adaptive")),
    *({"recipe": name, "env": "Pendulum-v1"} for name in ("ppo", "ppo_m", "trpo", "trpo_plus")),
    {"policy.activation": "relu", "critic.activation": "elu", "entropy": 0.01},
    {"policy.hidden": [], "critic.hidden": [], "advantage": "baseline"},
    {"policy.model": "gru", "critic.model": "gru", "policy.activation": "elu", "steps": 300},
    {
        "policy.model": "gru",
        "variant": "ppo",
        "env": "Pendulum-v1",
        "policy.activation": "relu",
        "steps": 300,
    },
]
CASES = {
    " ".join(f"{key}={value}" for key, value in case.items()): SMALL | case
    for case in [
        *({**each, "env": env} for each in METHODS for env in ("CartPole-v1", "Pendulum-v1")),
        *ON_ONE_TASK,
    ]
}


def digest(runs):
    return hashlib.sha256(repr([bits(history) for history in train(runs)]).encode()).hexdigest()[:16]


if __name__ == "__main__":
    print(json.dumps({name: digest(specs(case, range(2))) for name, case in CASES.items()}, indent=2))
