"""rejax's PPO on CartPole-v1: prints the seconds for 32 seeds of 102,400 steps, compiling included.

It needs an environment of its own: pip install rejax==0.1.3 gymnax==0.0.9
"""

import time

import jax
from rejax import PPO

STEPS = 102_400

ppo = PPO.create(
    env="CartPole-v1",
    agent_kwargs={"activation": "tanh", "hidden_layer_sizes": (64, 64)},
    num_envs=16,
    num_steps=128,
    num_epochs=5,
    num_minibatches=4,
    total_timesteps=STEPS,
    eval_freq=STEPS,
    skip_initial_evaluation=True,
)
keys = jax.random.split(jax.random.PRNGKey(0), 32)
started = time.perf_counter()
jax.block_until_ready(jax.jit(jax.vmap(ppo.train))(keys))
print(time.perf_counter() - started)
