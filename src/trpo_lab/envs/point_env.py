"""Point-v0 as an ordinary Gymnasium environment."""

import math
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box


class PointEnv(gymnasium.Env):
    """A scalar action is added to both coordinates; the reward is then minus the squared distance from 0."""

    def __init__(self, start_std: float = 0.0) -> None:
        if not (isinstance(start_std, int | float) and 0 <= start_std < math.inf):
            raise ValueError("start_std must be a finite number, 0 or more")
        self.start_std = start_std
        self.observation_space = Box(-np.inf, np.inf, (2,), np.float32)
        self.action_space = Box(-np.inf, np.inf, (1,), np.float32)
        self.state = np.zeros(2)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.state = self.np_random.normal(0.0, self.start_std, size=2)
        return self.state.astype(np.float32), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        self.state = self.state + action
        return self.state.astype(np.float32), -float(np.square(self.state).sum()), False, False, {}
