"""An environment: walk right along a corridor. Every step costs 1."""

from typing import Any

import gymnasium
from gymnasium.spaces import Discrete


class Corridor(gymnasium.Env):
    def __init__(self, length: int = 6) -> None:
        self.observation_space, self.action_space = Discrete(length), Discrete(2)
        self.end, self.place = length - 1, 0

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict]:
        super().reset(seed=seed)
        self.place = 0
        return self.place, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict]:
        self.place = max(0, self.place + (1 if action else -1))
        return self.place, -1.0, self.place == self.end, False, {}


gymnasium.register("Corridor-v0", Corridor, max_episode_steps=50)
