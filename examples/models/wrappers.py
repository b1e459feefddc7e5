"""A wrapper: show only some of the observation's entries."""

import gymnasium
import numpy as np


class Keep(gymnasium.ObservationWrapper):
    def __init__(self, env: gymnasium.Env, entries: list[int]) -> None:
        super().__init__(env)
        self.entries, space = entries, env.observation_space
        self.observation_space = gymnasium.spaces.Box(space.low[entries], space.high[entries])

    def observation(self, observation: np.ndarray) -> np.ndarray:
        return observation[self.entries]
