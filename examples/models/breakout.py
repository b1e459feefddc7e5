"""Registers MinAtar's Breakout, with its own three actions and sticky actions left on."""

import gymnasium

gymnasium.register(
    "Breakout-v0",
    "minatar.gym:BaseEnv",
    max_episode_steps=1000,
    kwargs={"game": "breakout", "use_minimal_action_set": True},
)
